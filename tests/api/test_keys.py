KEYS = "/api/v1/keys"


def test_keys_are_made_and_revoked_without_ever_locking_the_admins_out(server):
    def post(path, headers=None, **body):
        return server.client.post(KEYS + path, json={"reason": "Staff", **body}, headers=headers)

    def create(headers=None, **body):
        reply = post("", headers, **body)
        assert (reply.status_code, reply.headers["cache-control"]) == (201, "no-store")
        return {"Authorization": f"Bearer {reply.json()['key']}"}

    assert post("", name="line-2", role="instrument").json()["code"] == "no_admin_key"
    assert server.client.get(KEYS).json() == {"items": []}

    first = create(name="Day shift", role="admin")
    assert server.client.get(KEYS).status_code == 401
    line = create(first, name="line-2", role="instrument", instrument_id="line-2")
    assert server.client.get("/console/session", headers=line).json()["instrument_id"] == "line-2"
    assert post("", line, name="mine", role="admin").status_code == 403
    assert post("", first, name="LINE-2 ", role="lab").json()["code"] == "key_exists"
    assert post("", first, name=" ", role="lab").status_code == 422
    assert post("/revoke", first, name="nobody").status_code == 404
    assert post("/revoke", first, name="Day shift").json()["code"] == "no_admin_key"

    second = create(first, name="Night shift", role="admin")
    listed = post("/revoke", first, name="day shift")
    assert [(key["name"], bool(key["revoked_at"])) for key in listed.json()["items"]] == [
        ("Day shift", True),
        ("line-2", False),
        ("Night shift", False),
    ]
    assert server.client.get(KEYS, headers=first).status_code == 401
    trail = server.client.get("/api/v1/audit", headers=second)
    assert [(each["action"], each["actor"]) for each in trail.json()["items"]] == [
        ("key.revoke", "Day shift"),
        ("key.create", "Day shift"),
        ("key.create", "Day shift"),
        ("key.create", "local"),
    ]
    assert "ovt_" not in listed.text + trail.text + server.log.read_text()
    assert "digest" not in listed.text
