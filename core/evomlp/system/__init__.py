"""What evomlp needs from the operating system: files, memory, processes, streams and clocks."""
