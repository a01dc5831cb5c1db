"""The part of `AsyncClient` that passes NumPy arrays."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ._tensor_folder import TensorFolder, map_file
from .errors import SidebandError
from .objects import Objects, object_path
from .references import Handle, Referring, reference_of

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Tensors(Objects):
    async def put_tensor(self, array: "NDArray[Any]", model: str | None = None) -> Handle:
        """Stores an array bit for bit, and leaves it in shared memory for readers on this host."""
        from ._tensor_file import TensorFile

        file, folder = await asyncio.to_thread(TensorFile, array, model), TensorFolder()
        with suppress(OSError), folder.staging(file.data_bytes) as staged:
            await asyncio.to_thread(file.write, staged)
            # Open before any wait, since another process may evict it.
            with staged.open("rb") as content:
                reference = (await self.put(content)).reference
            await asyncio.to_thread(folder.keep, staged, reference)
            return file.handle(reference)
        return file.handle((await self.put(await asyncio.to_thread(file.to_bytes))).reference)

    async def get_tensor(self, handle: Referring, model: str | None = None) -> "NDArray[Any]":
        """A read-only array, mapped from shared memory. With `model`, a tensor for any other, or none, is refused."""
        from ._tensor_file import view

        reference = reference_of(handle)
        stated = handle.to_json() if isinstance(handle, Handle) else handle if isinstance(handle, Mapping) else {}
        _check_model(reference, stated.get("model", model), model)
        array, actual = view(await self._tensor_bytes(reference), reference)
        # Anyone can write a handle. The file is what the reference vouches for.
        _check_model(reference, actual.model, model)
        for name, value in (("dtype", actual.dtype), ("shape", actual.shape), ("model", actual.model)):
            if stated.get(name, value) != value:
                raise SidebandError("invalid", f"the {name} of {reference} is {value}, and not as its handle says")
        return array

    async def _tensor_bytes(self, reference: str) -> memoryview:
        # Members that share a folder may not all read the same, so the gateway decides even for a file that is here.
        size, folder = await self._connection.size_of(object_path(reference)), TensorFolder()
        with suppress(OSError):
            return folder.map(reference, size)
        with suppress(OSError), folder.staging(size) as staged:
            with staged.open("wb") as file:
                await self.download(reference, file)
            mapped = map_file(staged, size)
            await asyncio.to_thread(folder.keep, staged, reference)
            return mapped
        content = bytearray()
        async for chunk in self._object_chunks(reference):
            content += chunk
        return memoryview(content).toreadonly()


def _check_model(reference: str, actual: str | None, wanted: str | None) -> None:
    if wanted is not None and actual != wanted:
        raise SidebandError("invalid", f"{reference} is for {actual or 'no named model'}, and not for {wanted}")
