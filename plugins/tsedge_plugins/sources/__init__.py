"""Live inputs."""

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.specs import SourceSpec


@hookimpl
def tsedge_sources() -> list[SourceSpec]:
    serial = f"{__name__}.serial_port:SerialSource"
    mqtt = f"{__name__}.mqtt.source:MqttSource"
    return [
        SourceSpec("serial", "Lines from a serial port: serial:///dev/ttyUSB0?baud=115200", serial),
        SourceSpec("mqtt", "MQTT messages: mqtt://user@host:1883/topic/+?publish=results", mqtt),
        SourceSpec("mqtts", "MQTT over TLS: mqtts://host:8883/topic?cafile=ca.pem", mqtt),
    ]
