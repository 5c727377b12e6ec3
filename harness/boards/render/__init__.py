"""Boards as Markdown, HTML, CSV, LaTeX and plots."""
