#!/bin/sh
# Reads a ticket and then a program from standard input, and becomes that program.
# Its arguments are the program's two, then the folders that are first choice for its file.
IFS= read -r FIRESTEEL_TICKET || exit
role=$1 order=$2
shift 2
for folder in "$@" "${TMPDIR:-/var/tmp}" /var/tmp /tmp /dev/shm; do
  file=$(mktemp "$folder/firesteel-XXXXXXXX" 2>/dev/null) || continue
  # On a noexec mount, no file is executable.
  if chmod 700 "$file" && [ -x "$file" ]; then
    # The file loses its name while it is still empty, so no kill can leave the program behind.
    exec 3<"$file"
    rm "$file"
    cat >/proc/self/fd/3 || exit
    export FIRESTEEL_TICKET
    exec /proc/self/fd/3 "$role" "$order"
  fi
  rm "$file"
done
echo "no folder here can hold a program. Set FIRESTEEL_LOCAL_DIRS to one that exists and is not noexec" >&2
exit 1
