# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# Where the lab keeps things, and how to enter its Debian tree.  The script
# that sources this file sets $lab to the directory that holds it.

checkout=$(dirname "${lab:?}")
cache=${HERMON_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hermon}
case $cache in /*) ;; *) cache=$PWD/$cache ;; esac
newline='
'

die() {
	echo "lab: $*" >&2
	exit 125
}

inside_tree() {
	[ -e /lab/tree ]
}

# Prints a recipe file without comments, so that rewording one rebuilds nothing.
essence() {
	sed -e '/^[[:space:]]*#/d' -e '/^$/d' "$@"
}

# Prints the name in the cache of a part: its own, and a digest of its recipe.
part_name() {
	case $1 in
	tree) digest=$(essence "$lab/recipes/base.sh" "$lab"/recipes/tree.* | cksum) ;;
	*) digest=$(essence "$lab/recipes/$1".* | cksum) ;;
	esac
	printf '%s-%08x\n' "$1" "${digest%% *}"
}

# Prints bubblewrap's arguments, one a line, for the directory $2 of the tree $1.
# The tree is read-only, so a directory in which a kept path needs a mount point
# is put together from its entries.
tree_mounts() {
	for entry in "$1$2"/*; do
		name=${entry#"$1"}
		if [ -L "$entry" ]; then
			printf '%s\n' --symlink "$(readlink "$entry")" "$name"
		elif [ -e "$entry" ]; then
			case $newline$kept in
			*"$newline$name$newline"*) ;;
			*"$newline$name"/*) tree_mounts "$1" "$name" ;;
			*) printf '%s\n' --ro-bind "$entry" "$name" ;;
			esac
		fi
	done
}

# Runs bubblewrap, as root of the sandbox, and exits.  This shell stays as its
# parent: however the shell is killed, everything in the sandbox ends with it.
sandbox() {
	[ "$(id -u)" = 0 ] || set -- --unshare-user --uid 0 --gid 0 "$@"
	# These describe the host's toolchain, not the tree's.
	unset TMPDIR LD_LIBRARY_PATH LD_PRELOAD PYTHONHOME PKG_CONFIG_PATH CPATH CC CFLAGS \
		CPPFLAGS LDFLAGS ARCH CROSS_COMPILE KBUILD_OUTPUT MAKEFLAGS MFLAGS MAKELEVEL
	bwrap --die-with-parent --unshare-pid \
		--setenv PATH /usr/sbin:/usr/bin --setenv LC_ALL C.UTF-8 "$@"
	exit
}

# Runs a command in the tree, and exits.  $1 lists, one a line, host
# directories that keep their paths there, as the checkout and /tmp do.
enter() {
	kept=/tmp$newline/var/tmp$newline$checkout$newline$1$newline
	shift
	inside_tree && exec "$@"
	"$lab/setup" tree || exit
	tree=$(part_name tree)
	mounts=$(tree_mounts "$cache/$tree/root" "")
	set -f
	IFS=$newline
	workdir=$checkout binds=''
	for path in $kept; do
		binds=$binds$newline--bind$newline$path$newline$path
		case $(pwd -P)/ in "$path"/*) workdir=$(pwd -P) ;; esac
	done
	# shellcheck disable=SC2086 # split at newlines
	sandbox $mounts --proc /proc --dev /dev --ro-bind /sys /sys $binds \
		--dev-bind-try /dev/kvm /dev/kvm \
		--ro-bind-try /etc/resolv.conf /etc/resolv.conf \
		--ro-bind-try /etc/hosts /etc/hosts \
		--bind "$cache" /lab/cache --symlink "cache/$tree" /lab/tree \
		--tmpfs /lab/home --setenv HOME /lab/home \
		--setenv HERMON_CACHE /lab/cache --chdir "$workdir" -- "$@"
}
