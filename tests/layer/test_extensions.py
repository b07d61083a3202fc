"""What only the newer lavapipe, or a real GPU, can run."""

from layer_runner import DRIVERS, Runner


def test_command_detail_times_meshes_and_rays(tmp_path):
    trace = Runner(DRIVERS[-1], tmp_path).trace("meshes_and_rays", "--detail", "command")
    names = ("BuildAccelerationStructuresKHR", "TraceRaysKHR", "DrawMeshTasksEXT")
    (build,), (rays,), (mesh,) = (trace.named("vkCmd" + name) for name in names)
    assert build.start < build.end <= rays.start < rays.end <= mesh.start < mesh.end
    assert build.args == {"infoCount": "1"}
    assert rays.args == {"width": "8", "height": "4", "depth": "1", "pipeline": "rays"}
    assert mesh.args["groupCountX"] == "3"
