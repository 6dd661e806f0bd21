"""Writes a model for use without evomlp: as C, as ONNX or as a workbook."""
