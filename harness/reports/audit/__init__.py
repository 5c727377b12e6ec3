"""What an audit writes: two sheets, a page and a summary."""
