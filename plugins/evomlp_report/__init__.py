"""A study's report: statistics, figures, HTML and LaTeX. Start from `report.write_report`."""
