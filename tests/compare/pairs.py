"""Model-written, model-labelled pairs, each with the verdict that it has to get."""

# ruff: noqa: E501


def lesson(title, story, advice):
    return f"## {title}\n**Learning:** {story}\n**Action:** {advice}\n"


def bullets(*pairs):
    return [(f"- {one}\n", f"- {other}\n") for one, other in pairs]


PLAIN_REPEATS = bullets(
    ("Use pnpm", "use pnpm."),
    ("Wedge the clay.", "wedge clay"),
    ("Run `kilnctl` **first**", "Run kilnctl first!"),
    ("Run the tests before committing", "RUN THE TESTS BEFORE COMMITTING"),
    ("Normalise the colour names before serialising them", "Normalize the color names before serializing them"),
    ("Call `flush()` on _every_ exit", "Call flush() on every exit"),
    ("Curves live in `/etc/kiln/curves.toml`.", "Curves live in /etc/kiln/curves.toml"),
    ("**Fonts**: vendor them", "Fonts: vendor them"),
    ("Caf\u00e9 mugs chip", "Cafe\u0301 mugs chip"),
    ("Den Ofen vor dem Brand lüften!", "den Ofen vor dem Brand lüften"),
    ("भट्ठी को पहले गरम करें।", "भट्ठी को **पहले** गरम करें"),
    ("Centre the dialogue; a cancelled one is grey", "Center the dialog; a canceled one is gray"),
    ("NEVER stack wet pots. They crack!", "Never stack wet pots! They crack"),
    ("Load it:\n  1. shelves\n  2. pots", "Load it:\n    * Shelves.\n    * Pots."),
    ("装窑之前要预热。", "装窑之前要**预热**"),
    ('Fire at night [Outdated? "Fire by day." (Hours)] <!-- memsearch: seen=2 -->', "Fire at night"),
)

NEAR_COPIES = bullets(
    ("Run the tests before committing", "Run the test before comitting"),
    ("Keep the fixtures in a separate folder", "Keep the fixtures in a seperate folder"),
    ("Install the pre-commit hooks", "Install the pre commit hooks"),
    ("Всегда проверяй печь перед обжигом.", "всегда проверяй печь, перед обжигом"),
    ("Reach the mail host over smtp", "Reach the mail host over smtps"),
    ("Bill the tenant Globex monthly", "Bill the tenant Globlex monthly"),
    ("Copy it with memcpy", "Copy it with mempcpy"),
    ("Vacuum the table invoice weekly", "Vacuum the table invoices weekly"),
    ("The driver needs a reset", "The driver needed a reset"),
    ('Join the cells with "|"', 'Join the cells with ":"'),
    ("Shelves are numbered (1, 8)", "Shelves are numbered [1, 8]"),
    ("Give the draw in mJ", "Give the draw in MJ"),
    ("Give the size in Gb", "Give the size in gb"),
    ("No, lids are needed", "No lids are needed"),
    ("Export the variable KILN first", "Export the variable kiln first"),
    ("The floor is 10² tiles", "The floor is 102 tiles"),
    ("Finish with order.save!", "Finish with order.save"),
    ("Run go vet ./...", "Run go vet ./.."),
)

SHORT_CORRECTIONS = bullets(
    ("Back up the product database", "Back up the production database"),
    ("Wait for existing workers", "Wait for exiting workers"),
    ("Queue it as a microtask", "Queue it as a macrotask"),
    ("Upload the shelf list at night", "Unload the shelf list at night"),
    ("Use the sync client", "Use the async client"),
    ("Read the contact first", "Read the contract first"),
    ("Blame the calling function", "Blame the called function"),
    ("The bug is not in the parser", "The bug is noted in the parser"),
    ("Test it on Windows", "Test it on the window"),
    ("Fetch the feed over https", "Fetch the feed over http"),
    ("A few probes drift", "Few probes drift"),
    ("Follow plan A", "Follow plan"),
    ("The limit is 5 MB", "The limit is 5 Mb"),
    ("Purge with kilnctl -f", "Purge with kilnctl -F"),
    ("Import `Probe`", "Import `probe`"),
    ("Query the `user` table", "Query the `users` table"),
    ("Check !ready", "Check ready"),
    ("Stage it with git add .", "Stage it with git add"),
    ("Clear ./build", "Clear /build"),
    ("Lint src/*.py", "Lint src/**/*.py"),
    ("It fired", "It fired?"),
    ("Use the damper", "~~Use the damper~~"),
    ("The relay is broken", "The relay was broken"),
    ("Do not always retry an upload", "Never retry an upload"),
    ("Require a review and a green build", "Require a review or a green build"),
    ("Stop the server, run the migration", "Run the migration, stop the server"),
    ("Copy curves from the laptop to the controller", "From the controller, copy curves to the laptop"),
    ("Hold at -5 degrees", "Hold at 5 degrees"),
    ("Pin it to 1.10", "Pin it to 1.1"),
    ("Servis eski kayitlari siliyor", "Servis eski kayitlari silmiyor"),
    ("Pec se po výpalu větrá", "Pec se po výpalu nevětrá"),
    ("Bán đất sét cũ", "Bàn đất sét cũ"),
    ("भट्ठी खोलें", "भट्ठी न खोलें"),
    ("保温时间是三秒", "保温时间是五秒"),
)

_STORY = (
    "Thumbnails were rendered inside the upload request, so a large photograph held a web worker for many seconds"
    " and other visitors queued behind it until the balancer gave up."
)
_TOUCHED_UP = _STORY.replace("large", "big").replace("gave up", "timed out")
_RETOLD = (
    "Visitors queued until the balancer dropped them, because each upload request kept its web worker busy for"
    " seconds while rendering thumbnails of a photograph from a modern camera."
)
_ADVICE = "Render thumbnails in the background queue, and show a placeholder until the worker finishes."
_CORRECTED_ADVICE = [
    "Render thumbnails in the browser, and show a placeholder until the worker finishes.",
    "Show a placeholder until the worker finishes, and render thumbnails in the priority queue.",
    "Until the worker finishes show a spinner, and render thumbnails in the background queue.",
    "Give up rendering thumbnails in the background queue and showing a placeholder until the worker finishes.",
    "Rarely render thumbnails in the background queue, and show a placeholder until the worker finishes.",
    "Render thumbnails outside the background queue, and show a placeholder until the worker finishes.",
    "Render animated thumbnails in the background queue, and show a placeholder until the worker finishes.",
    "For paying customers, render thumbnails in the background queue, and show a placeholder until the worker finishes.",
    "Render thumbnails in the background queue, and show a placeholder after the worker finishes.",
    "Render thumbnails in the background queue, and show no placeholder until the worker finishes.",
    "Render thumbnails in the background queue or show a placeholder until the worker finishes.",
    "Render a placeholder in the background queue, and show thumbnails until the worker finishes.",
    "Render thumbnails in the background queue, and hide the placeholder until the worker finishes, so that the"
    " gallery keeps its layout on narrow phones.",
    "Render thumbnails in a separate process pool, and show a placeholder until the worker finishes, which keeps"
    " request latency flat during busy evenings.",
    "Keep thumbnails out of the background queue; a placeholder shown until the worker finishes confuses people.",
    "It is tempting to render thumbnails in the background queue and show a placeholder until the worker finishes.",
    "We used to render thumbnails in the background queue, and show a placeholder until the worker finishes.",
    f"{_ADVICE[:-1]}, except for avatars.",
    f"{_ADVICE[:-1]} when the photograph comes from a guest.",
    f"{_ADVICE[:-1]} (abandoned).",
    f"{_ADVICE} This doubled the bill, so we went back.",
    f"{_ADVICE} In practice, people hated it.",
    f"{_ADVICE} Ignore this now that the CDN resizes images.",
    f"{_ADVICE} Use the CDN resizer instead, because the queue loses jobs.",
]
_CORRECTED_STORY = [
    _TOUCHED_UP.replace("upload", "download"),
    _TOUCHED_UP.replace("web worker", "database lock"),
    _TOUCHED_UP.replace("held", "never held"),
    _STORY.replace("other visitors", "hardly any visitors"),
    f"{_STORY} That diagnosis did not survive profiling.",
    f"{_STORY} The real culprit is the virus scanner.",
    "Other visitors queued until the balancer timed out, as previews were rendered inside the upload request and a"
    " big photograph held a web worker for many seconds.",
]
_ORIGINAL = lesson("Thumbnails block uploads", _STORY, _ADVICE)

LONG_CORRECTIONS = [
    *(
        (_ORIGINAL, lesson("Thumbnails block uploads", story, advice))
        for story in (_STORY, _TOUCHED_UP, _RETOLD)
        for advice in _CORRECTED_ADVICE
    ),
    *((_ORIGINAL, lesson("Thumbnails block uploads", story, _ADVICE)) for story in _CORRECTED_STORY),
    *(
        (lesson(f"Thumbnails block uploads {one}", _STORY, _ADVICE), lesson(f"Thumbnails block uploads {other}", _STORY, _ADVICE))
        for one, other in [("in staging", "in production"), ("", "(reverted)"), ("on the old site", "on the partner portal")]
    ),
    *(
        (lesson("Slow uploads", f"{one}: {_STORY}", _ADVICE), lesson("Slow uploads", f"{_RETOLD} {other}.", _ADVICE))
        for one, other in [("On the Ubuntu hosts", "It happens on Alpine"), ("With Pillow 9", "It began with Pillow 11")]
    ),
    (
        lesson(
            "Ledger exports",
            "The ledger export ran against the product database during office hours, and its long scan starved the"
            " tills of connections until cashiers rang the help desk.",
            "Point the ledger export at a replica, and schedule it after the shops close.",
        ),
        lesson(
            "Ledger exports",
            "The ledger export ran against the production database during office hours, and its long scan starved the"
            " tills of connections until cashiers rang the help desk.",
            "Point the ledger export at a replica, and schedule it after the shops close.",
        ),
    ),
    (
        "## Preview does not load\n**Symptom:** The preview pane stays blank on the tablet in the workshop, with a"
        " network error in the console.\n**Cause:** The tablet shares no VPN with the laptop.\n"
        "**Fix:** Serve the preview through the public tunnel, and paste its address into the tablet.\n",
        "## Preview does not load\n**Symptom:** The preview pane stays blank on the tablet in the workshop, with a"
        " network error in the console.\n**Cause:** The tablet works over the VPN, but the address is localhost.\n"
        "**Fix:** Serve the preview through the public tunnel, and paste its address into the tablet.\n",
    ),
    tuple(
        f"## Upload handler\n**Learning:** {_STORY}\n**Action:** {lead}\n```python\ndef upload(photo):\n{more}    store(photo)\n```\n"
        for lead, more in [("Keep the handler like so:", ""), ("Keep the handler like so:", "    resize(photo)\n")]
    ),
    (
        "## Session store\n**Decision:** Sessions are kept in Redis, so that every web node behind the balancer sees a"
        " login at once, and a deploy signs nobody out of the shop or the admin panel.\n",
        "## Session store again\n**Decision:** So that every web node behind the balancer sees a login at once and a"
        " deploy signs nobody out of the shop or the admin panel, sessions are kept in signed cookies, leaving Redis idle.\n",
    ),
    (
        lesson(
            "Unescaped names in the invoice mailer",
            "Customer names went into the HTML mail unescaped, so a crafted name could inject markup that the mail"
            " client of an accountant would then render.",
            "Added `escape()` around customer names before they reach the HTML mail template for invoices.",
        ),
        lesson(
            "Unescaped names in reminders",
            "A crafted customer name could inject markup which mail clients render, since the weekly job put names"
            " into its HTML mail unescaped too.",
            "Wrapped customer names in `escape()` before the HTML mail template of the weekly reminder job gets them.",
        ),
    ),
    (
        lesson(
            "Reintentos de cobro",
            "Cuando la pasarela tarda demasiado, el proceso nocturno desconoce si el cargo llegó al banco, y varios"
            " clientes vieron cobros duplicados en su extracto mensual.",
            "Reintentar el cargo automáticamente con la misma clave durante el proceso nocturno.",
        ),
        lesson(
            "Reintentos de cobro",
            "Cuando la pasarela tarda demasiado, el proceso nocturno desconoce si el cargo llegó al banco, y varios"
            " clientes vieron cobros duplicados en su extracto mensual.",
            "Reintentar el cargo automáticamente con la misma clave durante el proceso nocturno. Descartado en marzo.",
        ),
    ),
    (
        lesson(
            "Välimuisti hinnoille",
            "Hinnat laskettiin uudelleen jokaisella pyynnöllä, joten alennusmyynnin aikana tietokanta ruuhkautui ja"
            " asiakkaat näkivät tuotesivulla virheitä usean minuutin ajan.",
            "Käytä jaettua välimuistia hinnoille alennusmyynnin aikana.",
        ),
        lesson(
            "Välimuisti hinnoille",
            "Hinnat laskettiin uudelleen jokaisella pyynnöllä, joten alennusmyynnin aikana tietokanta ruuhkautui ja"
            " asiakkaat näkivät tuotesivulla virheitä usean minuutin ajan.",
            "Alennusmyynnin aikana älä käytä jaettua välimuistia hinnoille.",
        ),
    ),
    (
        lesson("日志级别", "排查支付服务的偶发错误时，详细日志占满了磁盘，值班同事花了两天才找到根本原因。", "生产环境打开详细日志，并监控磁盘。"),
        lesson("日志级别", "排查支付服务的偶发错误时，详细日志占满了磁盘，值班同事花了两天才找到根本原因。", "监控磁盘，并在生产环境关掉详细日志。"),
    ),
]  # fmt: skip

REWORDINGS = [
    (_ORIGINAL, lesson("Uploads hold web workers", _RETOLD, _ADVICE)),
    (_ORIGINAL, lesson("Slow photo handling starves the site", _STORY, _ADVICE)),
    (_ORIGINAL, lesson("Thumbnails block uploads", _STORY, f"{_ADVICE} Cache each thumbnail under its content hash.")),
    (_ORIGINAL, lesson("Busy workers", _RETOLD, f"{_ADVICE[:-1]}, so that uploads return at once.")),
    (_ORIGINAL, lesson("Busy workers", _RETOLD, "Until the worker finishes, show a placeholder; always render the thumbnails in a background queue.")),
    tuple(
        lesson("Thumbnails block uploads", _STORY.replace("photograph", f"photograph (such as {example})"), _ADVICE)
        for example in ("a panorama", "a scanned poster")
    ),
    (
        lesson(
            "Retries need jitter",
            "Workers that retry a failed webhook after a fixed delay all wake together, and the burst overloads the"
            " recovering upstream service again.",
            "Retry with exponential backoff and random jitter, and cap the delay, so that workers spread their requests.",
        ),
        lesson(
            "Jitter for webhook retries",
            "In the dispatcher, workers retry a failed webhook after a fixed delay. They wake together and the burst"
            " overloads the upstream service.",
            "Use exponential backoff with random jitter for each retry of an outgoing order, and cap the delay.",
        ),
    ),
    (
        lesson(
            "Icon buttons have no name",
            "A button that holds just an icon is announced by screen readers as a bare button, so blind users cannot"
            " tell the toolbar actions apart.",
            "Give every icon button an `aria-label` that names its action, and hide the icon from screen readers.",
        ),
        lesson(
            "Name the toolbar icons",
            "Screen readers announced each icon in the editor toolbar as a button with nothing more, and users had to"
            " guess at its action.",
            "Always add an `aria-label` naming the action to icon buttons, and hide the icon itself from"
            " screen readers so that it is announced once.",
        ),
    ),
    (
        lesson(
            "Lookups inside loops",
            "Calling `list.index` for each row of the report scans the whole customer list again, which is quadratic"
            " and took minutes on large accounts.",
            "Build a dictionary of customers by id once before the loop, and look each row up in it.",
        ),
        lesson(
            "Quadratic report",
            "Profiling the monthly report showed quadratic time, nearly all of it spent where `list.index` walks the"
            " customers to locate the owner of a row.",
            "Before the loop, build a dictionary of customers by id once, and look up each row in it to keep the cost linear.",
        ),
    ),
]  # fmt: skip

CONFLICTS = bullets(
    ("Warm the kiln before loading", "Don't warm the kiln before loading"),
    ("Always glaze the foot", "Never glaze the foot"),
    ("Use the damper", "Avoid using the damper"),
    ("The lid is safe to lift", "The lid is unsafe to lift"),
    ("Sand the rim before firing", "Sand the rim after firing"),
    ("Squash commits before merging, because the log stays short", "Squash commits after merging, since reviewers want each step"),
    ("Hold the peak for 20s", "Hold the peak for 20ms"),
    ("The firing starts at 05:00", "The firing starts at 07:30"),
    ("The permit expires on 2027-01-31", "The permit expires on 2027-06-30"),
    ("Keep 3 backups", "Keep 5 backups"),
    ("Retry three times", "Retry five times"),
    ("Build with Python 2", "Build with Python 3"),
    ("The gateway listens on port 8080", "The gateway listens on port 8081"),
    ("**Shelves**: 4", "**Shelves**: 6"),
    ("The store is Postgres", "The store is MySQL"),
    ("Require driver >= 3.0", "Require driver <= 3.0"),
    ("Write drivers in C++", "Write drivers in C#"),
    ("Use meson instead of cmake", "Use cmake instead of meson"),
    ("✅ Stack the plates", "❌ Stack the plates"),
    ("Il faut fermer le four", "Il ne faut pas fermer le four"),
    ("Sempre abra a tampa", "Nunca abra a tampa"),
    ("Den Ofen öffnen", "Den Ofen nicht öffnen"),
    ("装窑之前要预热", "装窑之前不要预热"),
    ("窯を予熱する", "窯を予熱しない"),
    ("가마를 예열합니다", "가마를 예열하지 않습니다"),
)  # fmt: skip

UNRELATED = bullets(
    ("[x] Ship firmware 2.0.1", "[x] Ship firmware 2.0.2"),
    ("Test firing with potter 1", "Test firing with potter 2"),
    ("Unloaded the kiln at 05:00", "Unloaded the kiln at 07:30"),
    ("Phase 1 is finished", "Phase 2 is finished"),
    ("移行フェーズ1完了", "移行フェーズ2完了"),
    ("Damper open slowly", "Damper close slowly"),
    ("2026-03-01: yield 92%", "2026-03-08: yield 95%"),
    ("Sketch a design for non-trivial pots", "Do not sketch a design for trivial pots"),
)

NO_CONFLICTS = bullets(
    ("`clay` must never import `studio`", "`studio` imports `clay`, not the other way around"),
    ("Firings leak handles from `open_probe`", "Pair `open_probe` with a close"),
    ("No glaze mixing service.", "Use glaze mixing service"),
    ("Port 80 serves web", "Port 90 serves metrics"),
    ("Wedge and weigh the clay", "Weigh and wedge the clay"),
    ("Never end a firing without logging the peak", "Always end a firing by logging the peak"),
    ("You do not have to retry an upload", "You must not retry an upload"),
)
