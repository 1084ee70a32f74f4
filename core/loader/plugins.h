/* The host plugins that are attached to a store. */
#ifndef WJIT_CORE_PLUGINS_H
#define WJIT_CORE_PLUGINS_H

typedef struct wj_attachment wj_attachment;

/* Detaches and closes each in the list, the latest first. */
void wj_detach_plugins(wj_attachment *attachments);

#endif
