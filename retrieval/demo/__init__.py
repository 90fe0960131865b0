"""The synthetic collection that `shapemover demo` draws."""
