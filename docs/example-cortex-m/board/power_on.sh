#!/bin/sh
# Stands in for flashing a board and starting its probe's GDB server. The end of the run stops it.
exec qemu-system-arm -machine mps2-an385 -display none -monitor none -nic none -daemonize \
    -kernel "$1" -serial "tcp:127.0.0.1:$2,server=on,wait=off,nodelay=on" -gdb "tcp:127.0.0.1:$3"
