"""Terminal tables, plots and report files."""

lazy from fastmeta.report import plots
lazy from fastmeta.report.builders.dispatch import of
lazy from fastmeta.report.model import Figure, Report, Table
lazy from fastmeta.report.writers.figures import write_figure
lazy from fastmeta.report.writers.tables import write_table

__all__ = ["Figure", "Report", "Table", "of", "plots", "write_figure", "write_table"]
