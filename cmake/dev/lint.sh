# ./dev lint and ./dev format. Sourced by dev.

# Prints the path of a tool, which is fetched if no installed one will do.
tool() {
  local deps conda line
  deps=$(cached NDCUDA_DEPS_DIR)
  conda=$(cached NDCUDA_USE_CONDA)
  cmake "-DTOOL=$1" "-DNDCUDA_DEPS_DIR=${deps:-$root/.deps}" "-DNDCUDA_USE_CONDA=${conda:-ON}" \
    -P "$root/cmake/dev/print_tool.cmake" |
    while IFS= read -r line; do
      if [[ $line == "-- "* ]]; then echo "$line" >&2; else echo "$line"; fi
    done
}

# Sorts the given files and folders, or the whole project, into cpp_files and python_files.
collect_files() {
  local paths=() path
  for path; do
    [[ -e $path ]] || fail "$path does not exist."
    paths+=("$(realpath -s "$path")")
  done
  if (($# == 0)); then
    for path in "$root"/{include,src,kernels,tests,bench,examples,docs,cmake}; do
      if [[ -d $path ]]; then paths+=("$path"); fi
    done
  fi
  cpp_files=()
  python_files=()
  # Largest first, so that no core is left with a long job at the end.
  while read -r _ path; do
    case $path in
      *.cpp | *.hpp | *.cu | *.cuh | *.h) cpp_files+=("$path") ;;
      *.py) python_files+=("$path") ;;
    esac
  done < <(find "${paths[@]}" -type f -printf '%s %p\n' | sort -rn)
  cd "$root"
}

# Checks one source and the headers that it includes. Output is held so that jobs do not interleave.
tidy_source() {
  local source=$1 output
  # Warnings are the build's job, and clang reads some of g++'s flags differently.
  local options=(--quiet -p "$build" --extra-arg=-w)
  # Path analysis costs too much in code that is full of test macros and xtensor.
  if [[ $source == "$root"/src/* || $source == "$build"/src/* ||
    $source == "$build"/CMakeFiles/ndcuda.dir/* ]]; then
    options+=('--checks=clang-analyzer-core.*,clang-analyzer-cplusplus.*,clang-analyzer-deadcode.*'
      --extra-arg={-Xclang,-analyzer-config,-Xclang,mode=shallow})
  fi
  output=$("$clang_tidy" "${options[@]}" "$source" 2>&1) && return
  echo "$output"
  return 1
}

# Prints what the build compiles for each of cpp_files: the file, or the unity batch that holds it.
# Headers are checked through those. The must-not-compile tests have no compile command.
translation_units() {
  local units batches path
  units=$(sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' "$build/compile_commands.json")
  mapfile -t batches < <(grep /Unity/ <<<"$units")
  for path in "${cpp_files[@]}"; do
    grep -xF "$path" <<<"$units" || grep -lF "\"$path\"" "${batches[@]}" /dev/null || true
  done | awk '!seen[$0]++'
}

run_clang_tidy() {
  local clang_tidy sources
  clang_tidy=$(tool clang-tidy) || return
  mapfile -t sources < <(translation_units)
  # clang-tidy takes its settings from the folders above a batch, not above the batch's sources.
  cp "$root/.clang-tidy" "$build/"
  if [[ -d $build/tests ]]; then cp "$root/tests/.clang-tidy" "$build/tests/"; fi
  echo "clang-tidy: ${#sources[@]} sources" >&2
  ((${#sources[@]})) || return 0
  export -f tidy_source
  printf '%s\0' "${sources[@]}" |
    root=$root build=$build clang_tidy=$clang_tidy \
      xargs -0 -n 1 -P "$jobs" bash -c 'tidy_source "$1"' tidy_source
}

run_tool() {
  local program
  program=$(tool "$1") && "$program" "${@:2}"
}

# Every check runs, so that one pass shows all that is wrong.
run_lint() {
  local failed=()
  collect_files "$@"
  if ((${#cpp_files[@]})); then
    # An option forces a run, which brings new sources into compile_commands.json.
    configure --log-level=NOTICE
    run_tool clang-format --dry-run --Werror "${cpp_files[@]}" || failed+=(clang-format)
    run_clang_tidy || failed+=(clang-tidy)
  fi
  if ((${#python_files[@]})); then
    run_tool ruff format --no-cache --check "${python_files[@]}" || failed+=("ruff format")
    run_tool ruff check --no-cache "${python_files[@]}" || failed+=("ruff check")
    run_tool mypy --cache-dir "$build/mypy" --ignore-missing-imports --check-untyped-defs \
      "${python_files[@]}" || failed+=(mypy)
  fi
  if ((${#failed[@]})); then
    printf 'dev: %s failed.\n' "${failed[@]}" >&2
    exit 1
  fi
  echo "No findings." >&2
}

run_format() {
  collect_files "$@"
  if ((${#cpp_files[@]})); then run_tool clang-format -i "${cpp_files[@]}"; fi
  if ((${#python_files[@]})); then run_tool ruff format --no-cache "${python_files[@]}"; fi
}
