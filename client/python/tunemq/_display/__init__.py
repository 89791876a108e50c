"""Shows progress, failures and results: in a terminal, in a notebook and as data frames."""
