"""Pictures reach the model as such, and none of them can wedge its conversation."""

import json

import pytest
from mcp import types

from agents.core.pictures import fit, name_of
from agents.mcp.results import contents_of
from agents.models import Entry, Event, Picture
from tests.harness.scripted import call, http_error, say, use
from tests.harness.scripted.pictures import picture_faults
from tests.pictures.samples import encoded, noise, plain, saved, sent


def read(*paths):
    return use(*(call("read_file", path=path) for path in paths))


def test_a_picture_is_stored_once_and_sent_as_the_same_image_at_every_request(swarm, workspace):
    (workspace / "shot.png").write_bytes(data := saved(noise((280, 560))))
    (workspace / "copy").write_bytes(data)

    def overwrite(prompt):
        (workspace / "shot.png").write_bytes(b"gone")
        return read("copy")

    team = swarm.solo(read("shot.png"), overwrite, say("Noise."))
    swarm.tell(team, "lead")
    swarm.run()

    prompts, [first, second, *_] = swarm.prompts("lead"), team.model_calls.all()
    [result] = prompts[1].messages[-1]["content"]
    assert [block["type"] for block in result["content"]] == ["text", "image"]
    assert "280x560 pixels" in prompts[1].results[0].text
    assert [sent(prompt) for prompt in prompts] == [[], [data], [data] * 2, [data] * 2]
    assert Picture.objects.get().digest == team.calls.first().pictures[0]
    stored = json.dumps([*Entry.objects.values_list("content"), *Event.objects.values_list("data")])
    assert encoded(data)[:40] not in stored
    assert 200 < second.cache_write_tokens < 500  # The picture is 10 by 20 tokens.
    assert second.reserved_usd - first.reserved_usd < 0.01
    assert swarm.member("lead").cost_usd == swarm.model.bill.total


def test_a_damaged_picture_is_an_error_that_the_member_goes_on_from(swarm, workspace):
    (workspace / "cut.png").write_bytes(saved(noise((99, 99)))[:5000])

    team = swarm.solo(read("cut.png", "picture:0123456789ab", "picture:"), say("They are broken."))

    damaged, *unknown = swarm.results()
    assert "cut.png is a damaged or unfinished PNG" in damaged.text and team.summary == "They are broken."
    assert [one.json["code"] for one in unknown] == ["not_found"] * 2 and not Picture.objects.exists()


@pytest.mark.parametrize("count, make", [(120, lambda: plain()), (25, lambda: saved(noise((490, 490))))])
def test_too_many_pictures_end_the_conversation_and_not_the_member(swarm, workspace, count, make):
    (workspace / "a.png").write_bytes(data := make())
    paths = [f"{'./' * index}a.png" for index in range(count)]

    team = swarm.solo(read(*paths), say("My notes."), read(name_of(fit(data, "").digest)), say("Seen."))

    _, closing, fresh, last = swarm.prompts("lead")
    assert len(sent(closing)) == min(100, 15_000_000 // len(data)) and "this conversation is full" in closing.text
    assert (sent(fresh), sent(last), team.summary) == ([], [data], "Seen.")


def test_pictures_count_towards_the_context_limit(swarm, workspace):
    (workspace / "a.png").write_bytes(plain(size=(1920, 1080)))

    swarm.solo(read(*(f"{'./' * n}a.png" for n in range(8))), say("My notes."), settings={"context_limit": 20_000})

    assert "about to be replaced" in swarm.prompts("lead")[1].news


@pytest.mark.parametrize(
    "status, words",
    [(400, "Could not process image"), (500, "image input is not supported"), (400, "x is not a multimodal model")],
)
def test_a_model_that_takes_no_pictures_goes_on_without_them(swarm, workspace, status, words):
    (workspace / "a.png").write_bytes(plain())

    def text_only(prompt):
        if sent(prompt):
            return http_error(status, message=words)
        return say("I cannot see it.") if "takes no pictures" in prompt.text else read("a.png")

    swarm.script.always["lead"] = text_only
    team = swarm.solo()

    assert team.summary == "I cannot see it." and "refused a picture" in swarm.prompts("lead")[-1].text


def test_an_mcp_result_gives_its_pictures_and_names_those_that_it_cannot():
    def image(data):
        return types.ImageContent(data=encoded(data), mime_type="image/gif")

    blob = types.BlobResourceContents(uri="shots://1", mime_type="image/png", blob=encoded(plain("blue")))
    content = [image(plain()[:50]), types.EmbeddedResource(resource=blob), *[image(plain())] * 6]

    given = contents_of(types.CallToolResult(content=content))
    failed = contents_of(types.CallToolResult(content=[image(plain())], is_error=True))

    assert [(one.data, one.media_type) for one in given.pictures[:2]] == [
        (plain("blue"), "image/png"),
        (plain(), "image/png"),
    ]
    assert len(given.pictures) == 6 and "damaged" in given.text and "can show you 6 pictures" in given.text
    assert failed.pictures == () and "can show you no pictures" in failed.text


def test_the_scripted_server_refuses_the_pictures_that_the_api_does():
    def faults(data, count=1, media_type="image/png", **result):
        image = {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": encoded(data)}}
        content = [{"type": "tool_result", "content": [image] * count, **result}]
        return " ".join(picture_faults([{"role": "user", "content": content}]))

    assert faults(plain(size=(2001, 1)), 20) == faults(plain(), 100) == ""
    assert "2000 pixels" in faults(plain(size=(2001, 1)), 21) and "8000 pixels" in faults(plain(size=(8001, 1)))
    assert "too much media" in faults(plain(), 101) and "5 MB" in faults(saved(noise((1200, 1200))))
    assert "does not match" in faults(plain(), media_type="image/gif") and "Could not" in faults(plain()[:60])
    assert "is_error" in faults(plain(), is_error=True)
