"""Results for people: lines of text, pages and their plots."""
