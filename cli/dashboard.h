#pragma once

/* Logs a link that signs a browser in to the server at this URL. */
void announce_dashboard(const char *url, const char *token);
