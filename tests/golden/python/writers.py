"""Files that only Python's objects hold."""
# ruff: noqa: LOG001, SIM115

import csv
import logging
import threading

left_open = []


class Journal:
    def __init__(self, name, mode="w", **settings):
        self._file = open(name, mode, **settings)

    def add(self, line):
        self._file.write(line + "\n")

    def close(self):
        self._file.close()


def csv_writer(file):
    return csv.writer(file, lineterminator="\n")


def logger(name):
    class Unflushed(logging.FileHandler):
        def flush(self):
            pass

    made = logging.Logger(name)
    made.addHandler(Unflushed(name))
    return made


def leave_open(file):
    left_open.append(file)
    return file


class Busy(threading.Thread):
    """Writes numbered lines until it is stopped."""

    def __init__(self, name):
        super().__init__()
        self.file, self.count, self.is_stopped = open(name, "w", buffering=64), 0, False

    def run(self):
        while not self.is_stopped:
            self.file.write(f"{self.count}\n")
            self.count += 1
            if self.count % 7 == 0:
                self.file.flush()
        self.file.close()

    def stop(self):
        """Returns whether each line is there once."""
        self.is_stopped = True
        self.join()
        with open(self.file.name) as lines:
            return list(map(int, lines)) == list(range(self.count))
