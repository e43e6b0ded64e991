"""Resolves imports: the project's own modules are followed, and others become `External`."""

from __future__ import annotations

import ast
import posixpath
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from driftlint.core.errors import UnusableInput
from driftlint.source.python.objects import External, Module
from driftlint.source.python.values import Unknown

if TYPE_CHECKING:
    from driftlint.source.python.interpreter import Interpreter


class Modules:
    """The modules that one entry file leads to. Each is followed once."""

    def __init__(self, run: Interpreter, entry: str) -> None:
        self._run, self._project = run, run.project
        self.entry = entry
        self.loaded: dict[str, Module] = {}
        self.unparsed: dict[str, str] = {}  # the error of each file that does not parse
        self._loading: list[Module] = []
        self._packages = run.library.packages
        folders = [str(folder) for folder in PurePosixPath(entry).parents]
        outside = (each for each in folders if not self._is_package(each))
        # The folders that the app may be started in, the likeliest first.
        self.roots = list(dict.fromkeys((next(outside, "."), *folders)))

    def load(self, path: str) -> Module | None:
        """Follow and return the module in a file or namespace folder; None if it does not parse."""
        if path in self.loaded:
            return self.loaded[path]
        parent = posixpath.dirname(posixpath.dirname(path) if _is_init(path) else path)
        if parent and self._is_package(parent):
            self.load(f"{parent}/__init__.py")
        if path in self.loaded:
            return self.loaded[path]
        try:
            file = self._project.source(path) if path.endswith(".py") else None
        except UnusableInput as error:
            self._run.gaps[str(error)], self.unparsed[path] = None, str(error)
            return None
        module = self.loaded[path] = Module(path, file)
        if file:
            name = "__main__" if path == self.entry else path[:-3].replace("/", ".")
            module.scope.variables |= {
                "__name__": name,
                "__file__": f"{self._project.absolute}/{path}",
            }
            self._loading.append(module)
            try:
                self._run.execute_module(module)
            finally:
                self._loading.pop()
        return module

    def named(self, dotted: str, importer: Module | None = None, level: int = 0) -> Any:
        """Return the module that an import names, as a `Module`, `External` or `Unknown`."""
        folder = posixpath.dirname(importer.path) if importer else "."
        if level:
            stem = posixpath.join(folder or ".", *[".."] * (level - 1), dotted.replace(".", "/"))
            path = self._project.module_at(stem)
            return (path and self.load(path)) or Unknown()
        path = None
        if dotted.partition(".")[0] not in self._packages:
            own = [str(each) for each in PurePosixPath(folder, "_").parents]
            itself = importer.path if importer and not _is_init(importer.path) else ""
            path = self._project.find_module(dotted, [*self.roots, "src", *own], itself)
        return (self.load(path) or Unknown()) if path else External(dotted)

    def member(self, package: Module, name: str) -> Module | None:
        """Load and return a package's submodule, or None if it has none of that name."""
        if package.file and not _is_init(package.path):
            return None
        folder = posixpath.dirname(package.path) if package.file else package.path
        path = self._project.module_at(posixpath.join(folder, name))
        return self.load(path) if path else None

    def follow_import(self, node: ast.Import) -> None:
        """Follow `import a.b as c`."""
        run = self._run
        for alias in node.names:
            module, top = self.named(alias.name, run.scope.module), alias.name.partition(".")[0]
            if not alias.asname and top != alias.name:
                is_external = isinstance(module, External)
                module = External(top) if is_external else self.named(top, run.scope.module)
            run.assign_name(alias.asname or top, module)

    def follow_import_from(self, node: ast.ImportFrom) -> None:
        """Follow `from a import b`."""
        run, importer = self._run, self._run.scope.module
        module = self.named(node.module or "", importer, node.level)
        if isinstance(module, Unknown):
            run.failures += 1
        for alias in node.names:
            if alias.name != "*":
                run.assign_name(alias.asname or alias.name, self._imported(module, alias.name))
            elif isinstance(module, Module):
                importer.star_imports += module.star_imports
                for name, value in list(module.scope.variables.items()):
                    if not name.startswith("_"):
                        run.assign_name(name, value)
            elif isinstance(module, External):
                importer.star_imports.append(module.name)

    def _imported(self, module: Any, name: str) -> Any:
        value = self._run.attribute(module, name)
        is_undefined = module in self._loading and name not in module.scope.variables
        if is_undefined and not isinstance(value, Module):
            cycle = f"{self._run.place}: `{name}` is imported in a cycle, before it is defined"
            self._run.gaps[cycle] = None
        return value

    def _is_package(self, folder: str) -> bool:
        return _is_init(self._project.module_at(folder) or "")


def _is_init(path: str) -> bool:
    return posixpath.basename(path) == "__init__.py"
