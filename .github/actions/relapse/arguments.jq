# Turns the action's inputs into relapse's arguments, each followed by a NUL.
def given: select(. != null and . != "");
def lines: given | split("\n")[] | sub("^\\s+"; "") | sub("\\s+$"; "") | given;
def flag($name; values): values | "--\($name)=\(.)";

(
  first((.command | given), (.run | given | "exec"), "run"),
  flag("results"; .results | given),
  flag("kubernetes"; .kubernetes | given | splits("[,\\s]+") | given),
  flag("var"; .vars | lines),
  flag("load"; .load | lines),
  (("root", "setup", "timeout", "good", "bad", "from", "to") as $name | flag($name; .[$name] | given)),
  # A name must not pass for a flag, or for the -- after which a command comes.
  (.scenario | lines | if startswith("-") then "./" + . else . end),
  (.args | given | fromjson[] | tostring),
  (.run | given | ("--", "bash", "-eo", "pipefail", "-c", .))
) + "\u0000"
