"""What runs inside a seat. Standard library and relative imports only, so it can be copied as it is."""
