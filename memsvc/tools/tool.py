"""What a tool is: its arguments as a model, and its description as the docstring."""

from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from memsvc.client import Client
    from memsvc.memory import Memory

AnyMemory: TypeAlias = "Memory | Client"


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reads_only: ClassVar[bool] = False
    destroys: ClassVar[bool] = False

    def run(self, memory: AnyMemory, agent: str | None) -> str:
        raise NotImplementedError

    @classmethod
    def description(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        """Plain JSON Schema: titles and unions with null cost tokens, and some providers refuse the unions."""
        schema = cls.model_json_schema()
        properties = {
            name: field.get("anyOf", [{}])[0]
            | {key: value for key, value in field.items() if key not in ("anyOf", "title") and value not in (None, [])}
            for name, field in schema["properties"].items()
        }
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}
