"""What a set of public headers fixes in a binary, as the compiler's debug information tells it."""
import re
from dataclasses import dataclass, field

# Limits, which grow with what they count.
MAY_GROW = {"WJ_OP_LIMIT"}

ENTRY = re.compile(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
ATTRIBUTE = re.compile(r" +<\w+> +DW_AT_(\w+) *: (?:\(.*\): )?(.*)")


@dataclass
class Entry:
    tag: str
    attributes: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    def __getitem__(self, name):
        return self.attributes.get(name, "")


def exported_functions(headers):
    return re.findall(r"(?m)^WJ_EXPORT .*?(\w+)\(", headers)


def frozen_structs(headers):
    return re.findall(r"Frozen\.[^/]*\*/\s*(?:typedef )?(?:struct|union) (\w+)", headers)


def probe_source(headers):
    """C that makes the compiler describe the exported functions too, each as a pointer to it."""
    pointers = "".join(f"__typeof__({name}) *function_{name};\n" for name in exported_functions(headers))
    return "#include <wjit/backend.h>\n#include <wjit/wjit.h>\n" + pointers


class Layout:
    """`facts` maps each struct member, enumerator and exported function to what must stay true of it."""

    def __init__(self, dump):
        """`dump` is what `readelf --debug-dump=info` says of probe_source."""
        self.entries, self.facts, self.sizes = {}, {}, {}
        self.read(dump)
        for entry in self.entries.values():
            name = entry["name"]
            if entry.tag == "enumerator" and name.startswith("WJ_") and name not in MAY_GROW:
                self.facts[name] = int(entry["const_value"], 0)
            elif entry.tag == "variable" and name.startswith("function_"):
                self.facts[name.removeprefix("function_")] = self.spell(self.type_of(entry))
            elif entry.tag in ("structure_type", "union_type") and name.startswith("wj_") and entry.children:
                self.sizes[name] = int(entry["byte_size"], 0)
                self.add_members(name, entry, 0)

    def read(self, dump):
        parents = []
        for line in dump.splitlines():
            if match := ENTRY.match(line):
                entry = self.entries[int(match[2], 16)] = Entry(match[3])
                parents[int(match[1]):] = [entry]
                if len(parents) > 1:
                    parents[-2].children.append(entry)
            elif match := ATTRIBUTE.match(line):
                parents[-1].attributes[match[1]] = match[2].strip()

    def type_of(self, entry):
        """Past typedefs and qualifiers, which leave no trace in a binary. None is void."""
        found = self.entries[int(entry["type"].strip("<>"), 16)] if entry["type"] else None
        return self.type_of(found) if found and found.tag in ("typedef", "const_type", "volatile_type") else found

    def spell(self, entry):
        if entry is None:
            return "void"
        if entry.tag == "pointer_type":
            return self.spell(self.type_of(entry)) + " *"
        if entry.tag == "array_type":
            bounds = entry.children[0]  # clang gives a count, and gcc the last index
            length = bounds["count"] or (int(bounds["upper_bound"], 0) + 1 if bounds["upper_bound"] else "")
            return f"{self.spell(self.type_of(entry))}[{length}]"
        if entry.tag == "subroutine_type":
            parameters = ", ".join(self.spell(self.type_of(child)) for child in entry.children)
            return f"{self.spell(self.type_of(entry))} ({parameters})"
        return entry["name"]

    def add_members(self, prefix, entry, start):
        """A reserved member is there to be replaced."""
        for member in entry.children:
            if member.tag != "member" or member["name"] == "reserved":
                continue
            name = f"{prefix}.{member['name']}".rstrip(".")
            offset, kind = start + int(member["data_member_location"] or "0", 0), self.type_of(member)
            if kind.tag in ("structure_type", "union_type") and not kind["name"]:
                self.add_members(name, kind, offset)
            else:
                self.facts[name] = f"{self.spell(kind)} at {offset}"

    def breaches(self, released, frozen):
        """How this differs from a released layout, other than by growing. `frozen` names structs that may not grow."""
        changed = [f"{name} was {fact}, and is {self.facts.get(name, 'gone')}"
                   for name, fact in released.facts.items() if self.facts.get(name) != fact]
        return changed + [f"{name} took {released.sizes[name]} bytes, and takes {self.sizes.get(name)}"
                          for name in frozen if self.sizes.get(name) != released.sizes[name]]
