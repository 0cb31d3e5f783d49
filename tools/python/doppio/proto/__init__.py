"""The protobuf messages in which nets are saved."""

__all__: list[str] = []
