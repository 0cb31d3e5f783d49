# compile-cached.sh ROOT CCACHE COMPILER ARGUMENT... is the launcher that CompilerCache.cmake sets.
set -euo pipefail

export CCACHE_BASEDIR=$1 CCACHE_PCH_EXTSUM=1
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
shift

output= depfile= previous=
for argument; do
  case $previous in
  -o) output=$argument ;;
  -MF) depfile=$argument ;;
  esac
  previous=$argument
done
[[ $output == *.pch ]] || exec "$@"

# A precompiled header holds absolute paths, so it differs between checkouts. For the files that use
# it, ccache hashes a .sum file instead: the text of all that went into it, less CMake's absolute
# #include.
rm -f "$output.sum"
"$@"
sed -e '1s/^[^:]*://' -e 's/\\$//' "$depfile" | xargs cat |
  grep -avF "#include \"$CCACHE_BASEDIR/" | sha256sum >"$output.sum"
