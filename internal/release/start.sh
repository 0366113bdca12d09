#!/bin/sh
# A manifest cannot choose by processor, and some Claude Desktop builds unpack without the executable bit.
case "$(uname -s)-$(uname -m)" in
Darwin-*) build=darwin ;;
Linux-aarch64 | Linux-arm64) build=linux-arm64 ;;
*) build=linux-amd64 ;;
esac
program="$(dirname "$0")/$build/chatferry"
[ -x "$program" ] || chmod u+x "$program"
exec "$program" "$@"
