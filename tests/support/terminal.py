"""Runs a command on a pseudo-terminal, as a person does."""

import fcntl
import os
import re
import struct
import termios

from processes import wait_until


class Terminal:
    """A real pty with a command on it, and the screen that the command's output leaves."""

    COLUMNS = 60

    def __init__(self, tunemq, *arguments):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, self.COLUMNS, 0, 0))
        os.set_blocking(self._master, False)
        self._written = b""
        self.process = tunemq.start(
            *arguments,
            **dict.fromkeys(["stdin", "stdout", "stderr"], slave),
            env={"TERM": "xterm", "LC_ALL": "C.UTF-8"},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def type(self, keys):
        os.write(self._master, keys)

    def screen(self):
        try:
            while data := os.read(self._master, 65536):
                self._written += data
        except OSError:  # Nothing more for now, or the command has ended.
            pass
        lines, row = [], 0
        pieces = re.findall(
            r"\x1b\[\d*\w|\r?\n|[^\x1b\r\n]+", self._written.decode(errors="ignore")
        )
        current = ""
        for piece in pieces:
            if piece.endswith("\n"):
                lines[row : row + 1] = [current]
                row, current = row + 1, ""
            elif piece == "\x1b[J":
                del lines[row:]
            elif re.fullmatch(r"\x1b\[\d+A", piece):
                row, current = row - int(piece[2:-1]), ""
            elif not piece.startswith("\x1b"):
                current += piece
        return "\n".join(lines)

    def unfinished_line(self):
        """What follows the last newline, such as a prompt."""
        self.screen()
        return self._written.rpartition(b"\n")[2].decode(errors="ignore")

    def finish(self, expect=0):
        wait_until(lambda: self.screen() and self.process.returncode is not None, "the end")
        self.process.wait(expect)
        screen = self.screen()
        os.close(self._master)
        return screen
