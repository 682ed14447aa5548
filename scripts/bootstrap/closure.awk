# Prints "path sha256 snapshot" for the closure of `roots` in a lock file, which has a line per package.

function field(line, name) {
  sub(".*\"" name "\": [[\"]", "", line)
  sub(name == "depends" ? "].*" : "\".*", "", line)
  return line
}

/"depends": / {
  split($0, quoted, "\"")
  lines[quoted[2]] = $0
}

END {
  count = split(roots, queue, " ")
  for (i = 1; i <= count; i++) {
    name = queue[i]
    if (name in seen) continue
    seen[name] = 1
    if (!(name in lines)) {
      print "lab: " FILENAME " does not pin " name "; restore that file from git" > "/dev/stderr"
      exit 1
    }
    print field(lines[name], "path"), field(lines[name], "sha256"), field(lines[name], "snapshot")
    depends = field(lines[name], "depends")
    gsub(/[",]/, "", depends)
    found = split(depends, names, " ")
    for (j = 1; j <= found; j++) queue[++count] = names[j]
  }
}
