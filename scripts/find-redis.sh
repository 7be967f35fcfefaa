#!/usr/bin/env bash
# Prints the path of a Redis server for the tests, and gets one if there is none.
set -euo pipefail

version=7.0.15
sha256=98066f5363504b26c34dd20fbcc3c957990d764cdf42576c836fc021073f4341

scripts=$(cd "$(dirname "$0")" && pwd)
source_dir=${SERVER_CACHE:-$scripts/../.cache/servers}/source
built=$source_dir/redis-$version/src/redis-server

have() { command -v "$1" >/dev/null; }

build_from_source() {
	local tarball=$source_dir/redis.tar.gz check=(sha256sum)
	have sha256sum || check=(shasum -a 256)
	echo "Building Redis $version; this needs a C compiler and OpenSSL's headers"
	mkdir -p "$source_dir"
	curl -fsSL -o "$tarball" "https://download.redis.io/releases/redis-$version.tar.gz"
	echo "$sha256  $tarball" | "${check[@]}" -c -
	tar -xzf "$tarball" -C "$source_dir"
	MAKEFLAGS='' make -s -j4 -C "${built%/*}" redis-server MALLOC=libc BUILD_TLS=yes
}

if [[ ${REDIS_SERVER:-} ]]; then
	command -v "$REDIS_SERVER" || {
		echo "REDIS_SERVER=$REDIS_SERVER is not a program" >&2
		exit 1
	}
elif have redis-server; then
	command -v redis-server
elif have valkey-server; then
	command -v valkey-server
elif have apt-get && have dpkg-deb; then
	"$scripts/fetch-server.sh" distro
elif have brew; then
	brew install redis >&2
	echo "$(brew --prefix redis)/bin/redis-server"
else
	[[ -x $built ]] || build_from_source >&2
	echo "$built"
fi
