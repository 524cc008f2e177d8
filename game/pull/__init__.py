"""The server for games that call us. docs/pull-protocol.md describes what it speaks."""
