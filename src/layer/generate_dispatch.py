"""Generates the layer's dispatch table, and its hooks for work commands, from vk.xml."""

import argparse
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mako.template import Template

# The layer must follow these even when it is built with an older registry. Each takes a command
# buffer and a structure that the layer does not read.
NEWER_COMMANDS: dict[str, list[str]] = {
    "CmdEndRendering2KHR": ["CmdEndRendering2EXT"],
    "CmdBeginPerTileExecutionQCOM": [],
    "CmdEndPerTileExecutionQCOM": [],
    # The hooks of these two cast them to their real types.
    "MapMemory2": ["MapMemory2KHR"],
    "UnmapMemory2": ["UnmapMemory2KHR"],
}

# Commands that may stand between the parts of a suspended pass, or that have hooks of their own.
NOT_WORK = re.compile(
    r"Cmd(Set(?!Event)|Bind|Push)|.*(Label|DebugMarker|RenderPass|NextSubpass|(Begin|End)Rendering$|"
    r"ExecuteCommands|PerTile)"
)
# Work too slight to be given a span.
NOT_TIMED = re.compile(
    r".*(Query(?!PoolResults)|Timestamp|Marker|VideoCoding|Conditional|[sS]etEvent)"
)
PIPELINES = {"Draw": "GRAPHICS", "Dispatch": "COMPUTE", "TraceRays": "RAY_TRACING"}
NUMBERS = ("uint32_t", "int32_t", "VkDeviceSize")
MAX_ARGS = 6


@dataclass
class Command:
    name: str
    type: str
    params: list[Element] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    is_work: bool = False
    is_draw: bool = False
    # What its span shows: a label, and the expression for its value.
    args: dict[str, str] = field(default_factory=dict)

    @property
    def is_timed(self) -> bool:
        return self.is_work and not NOT_TIMED.match(self.name)

    @property
    def is_barrier(self) -> bool:
        return self.name.startswith(("CmdPipelineBarrier", "CmdWaitEvents"))

    @property
    def pipeline(self) -> str:
        return next((kind for word, kind in PIPELINES.items() if word in self.name), "NO")

    @property
    def declaration(self) -> str:
        return ", ".join("".join(param.itertext()) for param in self.params)

    @property
    def call(self) -> str:
        return ", ".join(param.findtext("name", "") for param in self.params)


def for_vulkan(element: Element, attribute: str = "api") -> bool:
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def in_core_header(registry: Element, tag: str) -> set[str]:
    """The commands or types that vulkan_core.h declares."""
    parts = [part for part in registry.findall("feature") if for_vulkan(part)]
    for extension in registry.findall("extensions/extension"):
        if for_vulkan(extension, "supported") and not {"platform", "provisional"} & set(
            extension.attrib
        ):
            parts.append(extension)
    return {
        item.attrib["name"]
        for part in parts
        for require in filter(for_vulkan, part.findall("require"))
        for item in require.findall(tag)
    }


def shown_args(params: list[Element], structs: dict[str, Element]) -> dict[str, str]:
    """The plain numbers among the parameters, and the counts in a structure that they point to."""
    args = {}
    for param in params:
        name, kind = param.findtext("name", ""), param.findtext("type", "")
        declaration = "".join(param.itertext())
        if kind in NUMBERS and "*" not in declaration and "[" not in declaration:
            args[name] = name
        elif kind in structs and "*" in declaration and not {"len", "optional"} & set(param.attrib):
            for member in filter(for_vulkan, structs[kind].findall("member")):
                count = member.findtext("name", "")
                if member.findtext("type") == "uint32_t" and count.endswith("Count"):
                    args[count] = f"{name}->{count}"
    return dict(list(args.items())[:MAX_ARGS])


def device_commands(registry: Element, structs: dict[str, Element]) -> list[Command]:
    declared = in_core_header(registry, "command")
    commands = {
        name: Command(name, "PFN_newer_command", aliases=list(aliases))
        for name, aliases in NEWER_COMMANDS.items()
    }
    newer = {name for command in commands.values() for name in (command.name, *command.aliases)}

    elements = list(filter(for_vulkan, registry.findall("commands/command")))
    for element in elements:
        full_name = element.findtext("proto/name", "")
        name = full_name.removeprefix("vk")
        params = list(filter(for_vulkan, element.findall("param")))
        if full_name not in declared or name in newer:
            continue
        if params[0].findtext("type") in ("VkDevice", "VkQueue", "VkCommandBuffer"):
            commands[name] = Command(
                name,
                f"PFN_{full_name}",
                params,
                is_work=name.startswith("Cmd")
                and element.get("tasks") != "state"
                and not NOT_WORK.match(name),
                is_draw=element.get("renderpass") == "inside",
                args=shown_args(params, structs),
            )
    for element in elements:
        name, target = (element.get(key, "").removeprefix("vk") for key in ("name", "alias"))
        if target in commands and name not in newer:
            commands[target].aliases.append(name)
    return list(commands.values())


def instance_commands(registry: Element) -> list[str]:
    """What the layer may ask the next instance for."""
    elements = registry.findall("commands/command")
    names = {
        element.findtext("proto/name", "")
        for element in elements
        if element.findtext("param/type") in ("VkInstance", "VkPhysicalDevice")
        or "DebugUtils" in element.findtext("proto/name", "")
    }
    aliases = {element.attrib["name"] for element in elements if element.get("alias") in names}
    return sorted(names | aliases | {"vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"})


def device_create_structs(registry: Element, structs: dict[str, Element]) -> dict[str, str]:
    """The sType of each structure of vulkan_core.h that may extend VkDeviceCreateInfo."""
    declared = in_core_header(registry, "type")
    return {
        name: struct.findall("member")[0].attrib["values"]
        for name, struct in structs.items()
        if name in declared and "VkDeviceCreateInfo" in struct.get("structextends", "").split(",")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("registry", type=Path)
    parser.add_argument("outputs", type=Path, nargs="+", help="each is named after its template")
    args = parser.parse_args()

    registry = ElementTree.parse(args.registry).getroot()
    structs = {
        struct.attrib["name"]: struct
        for struct in filter(for_vulkan, registry.findall("types/type[@category='struct']"))
    }
    facts = {
        "commands": device_commands(registry, structs),
        "instance_commands": instance_commands(registry),
        "create_structs": device_create_structs(registry, structs),
    }
    for output in args.outputs:
        template = Template(
            filename=str(Path(__file__).parent / "templates" / f"{output.name}.mako")
        )
        output.write_text(template.render(**facts))


if __name__ == "__main__":
    main()
