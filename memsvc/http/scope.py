"""The memory that a request is for."""

from typing import Annotated

from fastapi import Depends, Request

from memsvc.memory import Memory


async def memory_of(request: Request) -> Memory:
    memory: Memory = request.app.state.memory
    return memory


Current = Annotated[Memory, Depends(memory_of)]
