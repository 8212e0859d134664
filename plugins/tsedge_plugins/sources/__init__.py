"""Live inputs."""

from tsedge.hookspecs import hookimpl
from tsedge.specs import SourceSpec


@hookimpl
def tsedge_sources() -> list[SourceSpec]:
    return [
        SourceSpec(
            "serial",
            "Lines from a serial port: serial:///dev/ttyUSB0?baud=115200",
            f"{__name__}.serial_port:SerialSource",
        ),
        SourceSpec(
            "mqtt", "MQTT messages: mqtt://user@host:1883/topic/+?publish=results", f"{__name__}.mqtt:MqttSource"
        ),
        SourceSpec("mqtts", "MQTT over TLS: mqtts://host:8883/topic?cafile=ca.pem", f"{__name__}.mqtt:MqttSource"),
    ]
