"""The `tsedge` command. A file for each subcommand: it parses, calls the library and prints."""
