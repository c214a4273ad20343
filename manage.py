#!/usr/bin/env python3
import sys

from swarmweb.startup import manage

if __name__ == "__main__":
    manage(sys.argv[1:])
