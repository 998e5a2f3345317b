"""An object store at `test://`, for tests and as a plugin of their processes. Like a bucket, it has no folders."""

import os
import shutil
import uuid
from pathlib import Path
from urllib.parse import quote, unquote

import fsspec

HOME = "STAND_IN_OBJECTS"


class ObjectStore(fsspec.AbstractFileSystem):
    protocol, cachable = "test", False

    def _file(self, path):
        return Path(os.environ[HOME], quote(self._strip_protocol(path), safe=""))

    def ls(self, path, detail=True, **_):
        path, found = self._strip_protocol(path), {}
        for file in Path(os.environ[HOME]).glob("[!.]*"):
            name = unquote(file.name)
            if name == path or name.startswith(f"{path}/"):
                entry = "/".join(name.split("/")[: path.count("/") + 2])
                try:
                    own = {"type": "file", "size": file.stat().st_size, "generation": file.stat().st_mtime_ns}
                except FileNotFoundError:
                    continue
                found[entry] = {"name": entry} | (own if entry == name else {"type": "directory", "size": 0})
        if not found:
            raise FileNotFoundError(path)
        return list(found.values()) if detail else list(found)

    def cat_file(self, path, **_):
        return self._file(path).read_bytes()

    def pipe_file(self, path, value, **_):
        scratch = Path(os.environ[HOME], f".{uuid.uuid4()}")
        scratch.write_bytes(value)
        scratch.replace(self._file(path))

    def put_file(self, local, path, **_):
        if Path(local).is_file():
            self.pipe_file(path, Path(local).read_bytes())

    def get_file(self, path, local, **_):
        if not self.isdir(path):
            Path(local).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._file(path), local)

    def cp_file(self, source, target, **_):
        self.pipe_file(target, self.cat_file(source))

    def _rm(self, path):
        self._file(path).unlink()


fsspec.register_implementation("test", ObjectStore, clobber=True)
