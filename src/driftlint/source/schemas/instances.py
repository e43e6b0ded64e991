"""Instances of models, settings and serializers, as a handler receives or creates them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from driftlint.core.places import Site
from driftlint.core.serving import Handling
from driftlint.source.libraries.files import FilePath, environment_value
from driftlint.source.python.containers import DictEntries, DictValue, Seq, entries_of, unwrap_enum
from driftlint.source.python.interpreter import Interpreter
from driftlint.source.python.library import LIBRARY, function, register
from driftlint.source.python.objects import (
    Class,
    External,
    Function,
    GenericType,
    Instance,
    NameScope,
    StubFunction,
    StubObject,
    arguments_of,
    decorator,
    decorators,
    short_name,
)
from driftlint.source.python.values import (
    ABSENT,
    Arguments,
    Either,
    Items,
    Unknown,
    is_constant,
    join,
    options_of,
    unknown,
)
from driftlint.source.request import RequestValue, whole_part
from driftlint.source.schemas.annotations import (
    ARRAYS,
    MAPS,
    SETS,
    TUPLES,
    Annotation,
    TypeBranch,
    branches_of,
    items_of,
)
from driftlint.source.schemas.fields import (
    MODEL_BASES,
    PLAIN_RECORDS,
    DeclaredField,
    computed_fields,
    config_of,
    declare,
    fields_of,
    is_record,
    root_of,
)
from driftlint.source.schemas.keywords import SCALARS
from driftlint.source.schemas.serializers import (
    SERIALIZERS,
    choice_values,
    is_serializer,
    serializer_fields,
)
from driftlint.source.trace import FORM, trace_of

_MAX_DEPTH = 5
_FIELD_VALIDATORS = ("field_validator", "validator")
_PARSERS = ("model_validate", "parse_obj", "model_validate_json", "parse_raw", "model_construct")
_RECASING_SETTINGS = ("to_lower", "to_upper", "strip_whitespace", "anystr_lower", "anystr_upper")


def receive_field(run: Interpreter, declared: DeclaredField, site: Site, depth: int = 0) -> Any:
    """Return the value that a handler gets for a field which the client sends at a site."""
    trace_of(run).declared.add(site)
    if declared.default is None:
        trace_of(run).none_if_absent.add(site)
    options = []
    for branch in branches_of(run, declared.annotation):
        if branch.value is not None:
            value = _receive_branch(run, branch, declared, site, depth)
            for marker in branch.metadata:
                if short_name(marker).endswith("Validator"):
                    value = _validated(run, arguments_of(marker).get(0, "func"), value, site)
                elif _recases(marker):
                    value = _normalised(value)
            options.append(value)
    if len(options) > 1 and all(isinstance(each, RequestValue) for each in options):
        return replace(join(options), type=options[0].type, is_cast=True)
    return join(options)


def receive_record(run: Interpreter, branch: TypeBranch, site: Site, depth: int = 0) -> Any:
    """Return the validated object that a handler gets for a model or a serializer."""
    cls = branch.cls
    assert cls
    if is_serializer(cls):
        return _receive_serializer_data(run, cls, site, depth)
    fields = fields_of(run, branch)
    instance = ModelInstance(cls)
    if root := root_of(branch, fields):
        instance.slots[root.name] = receive_field(run, root, site, depth)
        return instance
    is_recased = any(key.endswith(_RECASING_SETTINGS) for key in config_of(cls))
    for each in fields:
        own = site.child(each.key() or each.name)
        value = receive_field(run, each, own, depth)
        value = _normalised(value) if is_recased else value
        for validator in _field_hooks(cls, each.name, *_FIELD_VALIDATORS):
            value = _validated(run, validator.bound(cls), value, own)
        instance.slots[each.name] = value
    _validate_whole(run, instance)
    return DictValue(run, DictEntries(instance.slots)) if cls.extends("TypedDict") else instance


def apply_schema(run: Interpreter, sent: Any, value: Any) -> Any:
    """Record that a schema class declares a part of the request, and return the parsed object.

    Returns ABSENT unless the value is a part of the request that no schema declares yet.
    """
    if isinstance(sent, DictValue) and not sent.entries.members:
        sent = sent.entries.rest
    sent = next((each for each in options_of(sent) if isinstance(each, RequestValue)), None)
    if not (sent and sent.read and sent.is_whole):
        return ABSENT
    sent.read.declared = annotation = Annotation(value, run.scope, run.place)
    return receive_field(run, DeclaredField("", annotation, run.place), sent.site)


@register(LIBRARY.bases, *MODEL_BASES, *PLAIN_RECORDS, "dataclass")
class ModelInstance(Instance):
    """An instance of a pydantic model, a settings class or a dataclass."""

    @classmethod
    def create(cls, run: Interpreter, owner: Class, arguments: Arguments) -> Any:
        declared = apply_schema(run, arguments.spread[-1], owner) if arguments.spread else ABSENT
        if declared is not ABSENT:
            return declared
        instance = cls(owner)
        if isinstance(owner.lookup("__init__"), Function):
            run.call_method(instance, "__init__", arguments)
        else:
            instance.method(run, "__init__", arguments)
        return (
            DictValue(run, DictEntries(instance.slots)) if owner.extends("TypedDict") else instance
        )

    @classmethod
    def class_attribute(cls, run: Interpreter, owner: Class, name: str) -> Any:
        if name in ("model_fields", "__fields__", "__annotations__"):
            return DictValue(
                run, DictEntries({each.name: Unknown() for each in _fields(run, owner)})
            )
        if name in _PARSERS and owner.lookup(name) is ABSENT:
            return StubFunction(lambda arguments: cls._parse(run, owner, arguments))
        return super().class_attribute(run, owner, name)

    @classmethod
    def _parse(cls, run: Interpreter, owner: Class, arguments: Arguments) -> Any:
        entries = (
            entries_of(run, arguments.get(0))
            if arguments.positional
            else DictEntries(arguments.named)
        )
        spread = () if entries.rest is ABSENT else (entries.rest,)
        return cls.create(run, owner, Arguments((), dict(entries.members), spread))

    @property
    def entries(self) -> DictEntries:
        """The entries of `dict(self)`."""
        return DictEntries(dict(self.slots))

    def attribute(self, run: Interpreter, name: str) -> Any:
        if name in ("model_fields", "__fields__"):
            return self.class_attribute(run, self.cls, name)
        return super().attribute(run, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        if name == "__init__":
            return self._initialise(run, arguments)
        if name in ("model_dump", "dict", "model_dump_json", "json", "_asdict"):
            return dump_model(run, self, arguments.named)
        if name in ("model_copy", "copy"):
            copy = ModelInstance(self.cls)
            update = arguments.named.get("update")
            changes = entries_of(run, update) if update else DictEntries()
            copy.slots |= self.entries.plus(changes).members
            return copy
        return unknown(self, *arguments.values)

    def elements(self, run: Interpreter) -> Items:
        view = "values" if self.cls.extends("NamedTuple") else "items"
        return DictValue(run, self.entries).view_items(run, view)

    def lacks(self, name: str) -> bool:
        """Whether reading an attribute that is neither a field nor a member is certain to raise."""
        is_plain = all(short_name(base) == "BaseModel" for base in self.cls.external_bases)
        is_open = config_of(self.cls).get("extra") or "__getattr__" in self.cls.members()
        return is_plain and not (is_open or name.startswith(("_", "model_")))

    def escape(self, run: Interpreter) -> None:
        for value in self.slots.values():
            if isinstance(value, Seq | DictValue):
                value.escape(run)

    def _initialise(self, run: Interpreter, arguments: Arguments) -> None:
        for position, each in enumerate(_fields(run, self.cls)):
            value = arguments.get(position, each.name, str(each.key()), default=ABSENT)
            if value is ABSENT:
                value = unknown(*arguments.spread) if arguments.spread else self._default(run, each)
            for hook in _field_hooks(self.cls, each.name, *_FIELD_VALIDATORS):
                value = _run_hook(run, hook, self.cls, value)
            run.fault_if(value is None and self._refuses_none(run, each))
            self.set_attribute(run, each.name, value)
        _post_init(run, self)

    def _refuses_none(self, run: Interpreter, field: DeclaredField) -> bool:
        is_rewritten = _validators(self.cls, "model_validator", "root_validator")
        if is_rewritten or not (field.is_required and self.cls.extends("BaseModel")):
            return False
        branches = branches_of(run, field.annotation)
        return all(
            each.name in ("int", "float", "str", "bool")
            and not any(short_name(marker).endswith("Validator") for marker in each.metadata)
            for each in branches
        )

    def _default(self, run: Interpreter, field: DeclaredField) -> Any:
        factory = field.settings.get("default_factory")
        value = run.call(factory, Arguments()) if factory else field.default
        value = None if value is ABSENT else value
        if self.cls.extends("BaseSettings") and isinstance(value, str | FilePath | None):
            name = f"{config_of(self.cls).get('env_prefix', '')}{field.key()}"
            return environment_value(run, field.settings.get("env", name), value)
        return value


def dump_model(run: Interpreter, value: Any, options: dict[str, Any]) -> Any:
    """Return the value of `model_dump(**options)`, for a model or a list of models."""
    inner = {"by_alias": options.get("by_alias")}
    if isinstance(value, Either):
        return join([dump_model(run, each, options) for each in value.options], value)
    if isinstance(value, Seq):
        values = tuple(dump_model(run, each, inner) for each in value.items.values)
        return value.like(run, replace(value.items, values=values))
    if not isinstance(value, ModelInstance):
        return value
    fields = [*_fields(run, value.cls), *computed_fields(run, value.cls)]
    if root := root_of(TypeBranch(Annotation(value.cls, value.cls.scope, value.cls.place)), fields):
        return dump_model(run, value.slots.get(root.name), inner)
    is_aliased = options.get("by_alias", config_of(value.cls).get("serialize_by_alias")) is True
    included, excluded = (options.get(key) for key in ("include", "exclude"))
    if options.get("exclude_none"):
        trace_of(run).null_tested.update(unknown(value).sites)
    members, is_sure = {}, True
    for each in fields:
        is_kept = included is None or run.contains(included, each.name)
        is_missing_from_checkout = each.settings.get("exclude") is True or (
            excluded is not None and run.contains(excluded, each.name)
        )
        is_sure = is_sure and is_constant(is_kept) and is_constant(is_missing_from_checkout)
        if is_kept is not False and is_missing_from_checkout is not True:
            key = each.key(is_output=True) if is_aliased else each.name
            member = dump_model(run, run.attribute(value, each.name), inner)
            is_rewritten = _field_hooks(value.cls, each.name, "field_serializer")
            members[key or each.name] = unknown(member) if is_rewritten else member
            is_sure = is_sure and key is not None
    takes_extra = config_of(value.cls).get("extra") == "allow"
    is_open = takes_extra or _validators(value.cls, "model_serializer")
    return DictValue(
        run, DictEntries(members, ABSENT if is_sure and not is_open else Unknown(), is_sure)
    )


LIBRARY.functions["dataclasses.asdict"] = lambda run, arguments: dump_model(
    run, arguments.get(0), {}
)


@register(LIBRARY.bases, *SERIALIZERS)
class SerializerInstance(Instance):
    """An instance of a Django serializer, a form or a marshmallow schema."""

    arguments = Arguments()

    @classmethod
    def create(cls, run: Interpreter, owner: Class, arguments: Arguments) -> Any:
        instance = cls(owner)
        instance.arguments = arguments
        is_form = owner.extends("Form", "ModelForm", "FlaskForm")
        data = arguments.get(0 if is_form else 1, "data")
        if owner.extends("FlaskForm") and trace_of(run).operation.startswith("POST"):
            data = whole_part(run, "body", FORM)
        if data is not None:
            instance.slots["validated_data"] = instance._load(run, data, arguments)
        return instance

    def attribute(self, run: Interpreter, name: str) -> Any:
        data = self.slots.get("validated_data")
        if name == "data" and isinstance(data, DictValue) and not self._holds_only_fields(run):
            return DictValue(run, DictEntries(data.entries.members, Unknown(), is_ordered=False))
        if name in ("data", "cleaned_data"):
            return data or self.arguments.get(0, "instance", default=Unknown())
        is_form = self.cls.extends("FlaskForm", "Form")
        if is_form and isinstance(data, DictValue) and name in data.entries.members:
            return StubObject({"data": data.entries.members[name]})
        return super().attribute(run, name)

    def method(self, run: Interpreter, name: str, arguments: Arguments) -> Any:
        data = self.slots.get("validated_data")
        if name in ("load", "loads", "validate") and arguments.positional:
            loaded = self._load(run, arguments.get(0), arguments)
            return Unknown() if name == "validate" else loaded
        if name == "save" and isinstance(data, DictValue):
            return StubObject({**data.entries.members, **arguments.named})
        if name in ("is_valid", "validate_on_submit", "validate"):
            return Unknown() if data else False
        return arguments.get(0) if name == "dump" else unknown(self, *arguments.values)

    def _holds_only_fields(self, run: Interpreter) -> bool:
        """Whether `data` holds the validated fields and nothing else.

        A form's `data` also has its token, and a serializer's has the read-only fields.
        """
        is_read_only = (each.settings.get("read_only") for each in serializer_fields(run, self.cls))
        return self.cls.extends("Serializer") and not any(is_read_only)

    def _load(self, run: Interpreter, data: Any, arguments: Arguments) -> Any:
        is_many = True in (arguments.named.get("many"), self.arguments.named.get("many"))
        kind = (
            GenericType(External("builtins.list"), (self.cls,), run.place) if is_many else self.cls
        )
        loaded = apply_schema(run, data, kind)
        return data if loaded is ABSENT else loaded


def _receive_branch(
    run: Interpreter, branch: TypeBranch, declared: DeclaredField, site: Site, depth: int
) -> Any:
    cls, name, inner = branch.cls, branch.name, branch.arguments
    if depth > _MAX_DEPTH:
        return unknown(site)
    if cls and (is_record(cls) or is_serializer(cls)):
        return receive_record(run, branch, site, depth + 1)
    if name in TUPLES and inner and short_name(inner[-1].value) != "Ellipsis":
        return Seq(run, Items(tuple(unknown(site.item()) for _ in inner)), "tuple")
    if name in (*ARRAYS, *SETS, *TUPLES):
        item = replace(declared, annotation=inner[0]) if inner else None
        value = (
            receive_field(run, item, site.item(), depth + 1) if item else RequestValue(site.item())
        )
        value = replace(value, array=site) if isinstance(value, RequestValue) else value
        return Seq(run, Items((value,), is_exact=False))
    if name in MAPS or name in ("Any", "object"):
        if not site.path and site.part == "body":
            return whole_part(run, "body")
        choices = choice_values(run, declared.settings.get("choices"))
        return RequestValue(site, declared.name, _kind_of(choices[0]) if choices else None)
    values = branch.value.arguments if name == "Literal" else cls and run.elements(cls).values
    kind = _kind_of(values[0]) if values else SCALARS.get(name, {}).get("type")
    if kind is None or SCALARS.get(name, {}).get("format"):
        return unknown(site)
    value = RequestValue(site, declared.name, kind)
    return _normalised(value) if _recases(branch.value) else value


def _recases(marker: Any) -> bool:
    return not arguments_of(marker).named.keys().isdisjoint(_RECASING_SETTINGS)


def _kind_of(value: Any) -> str:
    kinds = {bool: "boolean", int: "integer", float: "number"}
    return kinds.get(type(unwrap_enum(value)), "string")


def _normalised(value: Any) -> Any:
    is_text = isinstance(value, RequestValue) and value.type == "string"
    return value.handled(Handling.NORMALISED) if is_text else value


def _receive_serializer_data(run: Interpreter, cls: Class, site: Site, depth: int) -> Any:
    members, serializer = {}, Instance(cls)
    for each in serializer_fields(run, cls):
        if not each.settings.get("read_only"):
            own = site.child(each.key() or each.name)
            value = receive_field(run, each, own, depth)
            if isinstance(validator := cls.lookup(f"validate_{each.key()}"), Function):
                value = _validated(run, validator.bound(serializer), value, own)
            members[each.name] = value
    data = DictValue(run, DictEntries(members))
    for hook in (cls.lookup("validate"), *_validators(cls, "post_load")):
        data = _run_hook(run, hook, serializer, data) if isinstance(hook, Function) else data
    if isinstance(cls.lookup("to_internal_value"), Function) or _validators(cls, "pre_load"):
        run.escape(data)
    return data


def _validators(cls: Class, *names: str) -> list[Function]:
    members = cls.members().values()
    return [
        each for each in members if isinstance(each, Function) and any(decorators(each, *names))
    ]


def _field_hooks(cls: Class, field: str, *names: str) -> list[Function]:
    """Return the methods whose decorator has one of these names, and names the field."""
    return [
        hook
        for hook in _validators(cls, *names)
        if any({field, "*"} & set(arguments_of(m).positional) for m in decorators(hook, *names))
    ]


def _validated(run: Interpreter, validator: Any, value: Any, site: Site) -> Any:
    """Return a field's value after a validator.

    A validator may recase text. One that tests it against a list hides which values pass.
    """
    trace = trace_of(run)
    was_checked = site in trace.checked
    validate = partial(run.call, validator, Arguments([value]))
    result = run.isolate(validate, f"a validator of `{site.field}`")
    if isinstance(result, RequestValue) and site in trace.checked and not was_checked:
        enforced = site in trace.enforced
        return result.handled(Handling.CHANGED if enforced else Handling.NORMALISED)
    is_same = isinstance(result, RequestValue) or result is value
    return result if is_same else unknown(site, result)


def _validate_whole(run: Interpreter, instance: ModelInstance) -> None:
    cls = instance.cls
    for validator in _validators(cls, "model_validator", "root_validator"):
        marker = decorator(validator, "model_validator", "root_validator")
        if arguments_of(marker).named.get("mode") == "after":
            _run_hook(run, validator, instance)
            continue
        result = _run_hook(run, validator, cls, DictValue(run, DictEntries(dict(instance.slots))))
        members = entries_of(run, result).members if result is not None else {}
        instance.slots |= {k: members.get(k, unknown(old)) for k, old in instance.slots.items()}
    _post_init(run, instance)


def _post_init(run: Interpreter, instance: ModelInstance) -> None:
    for name in ("model_post_init", "__post_init__"):
        if isinstance(hook := instance.cls.lookup(name), Function):
            _run_hook(run, hook, instance, None)


def _run_hook(run: Interpreter, hook: Function, receiver: Any, *args: Any) -> Any:
    """Call a method as the library would, and return its result; unknown if it raises."""
    call = partial(run.call, hook.bound(receiver), Arguments(args))
    return run.isolate(call, f"{hook.place}: `{hook.name}`")


def _fields(run: Interpreter, cls: Class) -> list[DeclaredField]:
    return fields_of(run, TypeBranch(Annotation(cls, cls.scope, cls.place)))


@function("pydantic.create_model")
def _create_model(run: Interpreter, arguments: Arguments) -> Any:
    """Build a model class from keyword arguments that are pairs of a type and a default."""
    if arguments.spread:
        return Unknown()
    base = arguments.named.get("__base__", External("pydantic.BaseModel"))
    cls = Class(str(arguments.get(0)), [base], NameScope(run.scope.module, run.scope), run.place)
    pairs = {name: items_of(value) for name, value in arguments.named.items() if name[:2] != "__"}
    run.adapter_state.setdefault(DeclaredField, {})[cls] = [
        declare(run, name, Annotation(kind, run.scope, run.place), run.place, default)
        for name, (kind, default) in pairs.items()
    ]
    return cls
