from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Record(_message.Message):
    __slots__ = ("fields",)
    class Strings(_message.Message):
        __slots__ = ("value",)
        VALUE_FIELD_NUMBER: _ClassVar[int]
        value: _containers.RepeatedScalarFieldContainer[bytes]
        def __init__(self, value: _Optional[_Iterable[bytes]] = ...) -> None: ...
    class Floats(_message.Message):
        __slots__ = ("value",)
        VALUE_FIELD_NUMBER: _ClassVar[int]
        value: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, value: _Optional[_Iterable[float]] = ...) -> None: ...
    class Integers(_message.Message):
        __slots__ = ("value",)
        VALUE_FIELD_NUMBER: _ClassVar[int]
        value: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, value: _Optional[_Iterable[int]] = ...) -> None: ...
    class Values(_message.Message):
        __slots__ = ("strings", "floats", "integers")
        STRINGS_FIELD_NUMBER: _ClassVar[int]
        FLOATS_FIELD_NUMBER: _ClassVar[int]
        INTEGERS_FIELD_NUMBER: _ClassVar[int]
        strings: Record.Strings
        floats: Record.Floats
        integers: Record.Integers
        def __init__(self, strings: _Optional[_Union[Record.Strings, _Mapping]] = ..., floats: _Optional[_Union[Record.Floats, _Mapping]] = ..., integers: _Optional[_Union[Record.Integers, _Mapping]] = ...) -> None: ...
    class Fields(_message.Message):
        __slots__ = ("by_name",)
        class ByNameEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: Record.Values
            def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Record.Values, _Mapping]] = ...) -> None: ...
        BY_NAME_FIELD_NUMBER: _ClassVar[int]
        by_name: _containers.MessageMap[str, Record.Values]
        def __init__(self, by_name: _Optional[_Mapping[str, Record.Values]] = ...) -> None: ...
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    fields: Record.Fields
    def __init__(self, fields: _Optional[_Union[Record.Fields, _Mapping]] = ...) -> None: ...
