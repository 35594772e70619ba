"""The `draw` task, which each kind of worker makes from its own way to draw."""

import io
from collections.abc import Callable, Mapping
from typing import Any

from PIL.Image import Image

from spinscan.jobs.task import Context, Task
from spinscan.schemas.drawing import Drawn, DrawRequest
from spinscan.store.drawings import is_drawn


def drawing_task(draw: Callable[[DrawRequest, Context], bytes | Image]) -> Task:
    def task(body: Mapping[str, Any], context: Context) -> Drawn:
        order = DrawRequest.model_validate(body)
        if not is_drawn(context.store, order.key):  # another caller may have been ahead in the queue
            context.on_stage("drawing", 0)
            drawn = draw(order, context)
            context.store.objects.write(order.key, drawn if isinstance(drawn, bytes) else _png(drawn))
        return Drawn()

    return task


def _png(picture: Image) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, "PNG", compress_level=3)
    return stream.getvalue()
