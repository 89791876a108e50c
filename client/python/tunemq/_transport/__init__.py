"""Reaches a broker: its sockets, its messages, and the `tunemq` program that starts a local one."""
