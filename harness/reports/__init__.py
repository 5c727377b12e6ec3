"""Rankings and the pages that show them."""
