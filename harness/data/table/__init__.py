"""The user's own data: from a file to cells, to the roles of its columns, to votes."""
