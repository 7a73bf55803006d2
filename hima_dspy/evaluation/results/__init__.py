"""What a study found: its figures, and the tables, plots and files that show them."""
