"""Model-written, model-labelled lessons of two projects. Each is a title, a story and its advice."""

# ruff: noqa: E501

SAME = [
    (
        ("Order list ran one query per row", "The order list loaded each customer lazily inside the loop, so a page of 200 orders made 201 database queries.", "Load related rows eagerly with a join or one batched query before the loop."),
        ("N+1 queries in the course roster", "Rendering the roster fetched every student with a separate database query in a loop, and the page took seconds.", "Batch the lookups: fetch all related rows in one query, then loop over the result."),
    ),
    (
        ("Icon buttons were silent", "The toolbar's icon-only buttons had no accessible name, so screen readers announced each as just a button.", "Give every icon-only button an `aria-label` that names its action."),
        ("Name the close and delete icons", "Screen reader users could not tell the icon buttons in the dialog apart, since they hold no text.", "Add a descriptive `aria-label` to each button that shows only an icon."),
    ),
    (
        ("Token check leaked timing", "Comparing the webhook signature with == returns at the first wrong byte, so response timing reveals the secret.", "Compare signatures and tokens in constant time with `hmac.compare_digest`."),
        ("Constant-time comparison for API keys", "A plain string comparison of the key stops early, and an attacker can measure the timing to guess it byte by byte.", "Use `hmac.compare_digest` whenever a secret is compared."),
    ),
    (
        ("Download escaped its folder", "The download route joined the user's file name onto the uploads directory, and ../ let it read any path on disk.", "Resolve the joined path, and reject it unless it is still inside the uploads directory."),
        ("Path traversal in template loading", "A template name from the user containing ../ was joined to the base directory and reached files outside it.", "Resolve the path first and check that it stays inside the base directory."),
    ),
    (
        ("Search fired on every keystroke", "The search box sent a request for each keystroke, which flooded the API and made results flicker while typing.", "Debounce the input, so that one request goes out after typing pauses."),
        ("Debounce the address lookup", "Typing an address triggered an API request per keystroke and exhausted the rate limit.", "Wait for a pause in typing with a debounce before sending the lookup request."),
    ),
    (
        ("Totals were a cent off", "Prices stored as floats picked up binary rounding errors, so invoice totals differed by a cent.", "Store money as integer cents, never as a float."),
        ("Floating point and money", "Summing float amounts in the ledger gave rounding errors, and the balance missed by one cent.", "Keep money amounts in integer cents and format them only for display."),
    ),
    (
        ("A hung vendor froze the workers", "HTTP calls to the vendor had no timeout, so when it hung every worker waited for ever and the queue stalled.", "Set an explicit timeout on every outgoing HTTP call."),
        ("Requests wait for ever by default", "The HTTP client has no default timeout, and one stalled upstream left all threads hanging.", "Always pass a connect and read timeout when making an HTTP call."),
    ),
    (
        ("Regex rebuilt for each line", "The log parser compiled the same regular expression inside the loop, once for each of a million lines.", "Compile regular expressions once at module level, outside the loop."),
        ("Hoist the pattern out of the validator", "Profiling showed the validator compiling its regular expression on every call in a hot loop.", "Move the compiled expression to a module-level constant."),
    ),
    (
        ("Stack traces reached the browser", "The error handler returned the raw exception message and stack trace to the client, exposing table names.", "Log the exception on the server, and return a generic error message to the client."),
        ("Error responses said too much", "API responses included internal exception details, with file paths from the stack trace.", "Send clients a generic message, and keep exception details in the server log."),
    ),
    (
        ("Double click, double charge", "The submit button stayed enabled while the payment was in flight, so a second click submitted the form twice.", "Disable the submit button and show a spinner until the request completes."),
        ("Duplicate comments", "Impatient users clicked submit again during a slow request, and the form posted duplicates.", "While a request is pending, disable the button and display a loading spinner."),
    ),
    (
        ("Membership test was quadratic", "Checking each imported SKU against a list scanned the whole list every time, which is quadratic for large imports.", "Build a set once and test membership against it."),
        ("Use a set for seen ids", "The crawler kept visited ids in a list, and the linear membership scan made large crawls quadratic.", "Keep the ids in a set, where a membership lookup takes constant time."),
    ),
    (
        ("导出时内存耗尽", "导出功能一次性把整张表读入内存，数据量大时进程因内存不足被杀死。", "导出大表时必须分批读取，并以流的方式写出。"),
        ("报表任务内存不足", "报表任务把整张表一次性读入内存，月底数据量大时内存不足。", "读取大表必须分批进行，边读边以流的方式写出。"),
    ),
]  # fmt: skip

RELATED = [
    (
        ("Stale avatars", "The CDN kept serving old avatar images after an upload, because the image URL never changed.", "Put a content hash in the image URL."),
        ("Stale product photos", "The CDN kept serving old product images after an upload, because the purge call failed silently.", "Check the response of the CDN purge call and retry it."),
    ),
    (
        ("Migration locked the table", "Adding an index in a migration locked the bookings table for minutes during the deploy.", "Create indexes with `CONCURRENTLY` in a migration of their own."),
        ("Migration locked the table", "Backfilling a column in a migration locked the members table for minutes during the deploy.", "Backfill in small batches from a background job."),
    ),
    (
        ("Flaky browser tests", "The checkout browser test failed at random in CI, since it clicked before the animation ended.", "Turn animations off in the browser tests."),
        ("Flaky browser tests", "The login browser test failed at random in CI, since parallel tests shared one account.", "Give each browser test its own account."),
    ),
    (
        ("Session cookie was readable", "The session cookie lacked `HttpOnly`, so an injected script could read and send it away.", "Set `HttpOnly` on the session cookie."),
        ("Session cookie went cross-site", "The session cookie lacked `SameSite`, so another site could send forged requests with it.", "Set `SameSite` on the session cookie."),
    ),
    (
        ("Slow container builds", "Every Docker build reinstalled all dependencies, because the source was copied before the lock file.", "Copy the lock file and install dependencies in the `Dockerfile` before copying the source."),
        ("Slow container builds", "Every Docker build uploaded gigabytes of context, because the dependencies folder was copied with the source.", "List the dependencies folder in an ignore file beside the `Dockerfile` before copying the source."),
    ),
]  # fmt: skip
