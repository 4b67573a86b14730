"""Types at the prompt of `dreamlog sql`, and fails unless each answer comes."""

import os
import pty
import select
import subprocess
import sys

PROMPT = "dreamlog> "


class Terminal:
    def __init__(self):
        self.child, self.keys = pty.fork()
        if self.child == 0:
            os.execve(sys.argv[1], ["dreamlog", "sql", "--format", "csv"], {**os.environ, "TERM": "xterm"})
        self.unread = ""
        self.type("", PROMPT)

    def type(self, keys, *answers):
        os.write(self.keys, keys.encode())
        for answer in answers:
            while answer not in self.unread:
                assert select.select([self.keys], [], [], 60)[0], f"no {answer!r} in {self.unread!r}"
                self.unread += os.read(self.keys, 4096).decode()
            self.unread = self.unread.split(answer, 1)[1]

    def leave(self, keys):
        self.type(keys)
        assert os.waitpid(self.child, 0)[1] == 0


first = Terminal()
first.type("SELECT nothing;\r", "there is no column", PROMPT)
first.type("help nodes\r", "origin_world,text", PROMPT)
first.type("failu\t\r", "timeout,2", PROMPT)
first.type("SELECT count(*) FROM range(9000000000000) WHERE value % 7 = 9;\r", "querying")
first.type("\x03", "stopped", PROMPT)
first.type("SELE\t count(fail_c\t) * 1111\rFROM no\t;\r", "3333", PROMPT)
first.leave("\x04")

second = Terminal()
subprocess.run([sys.argv[1], "import", "worlds.csv", "--task", "later"], check=True, capture_output=True)
second.type("\x1b[A\r", "6666", PROMPT)
second.leave("quit\r")
