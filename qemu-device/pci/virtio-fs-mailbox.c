/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A virtio-fs device that hands one request at a time to another process.
 *
 * The two share a mailbox, whose first half holds the request and whose second
 * half holds the reply. Each side then sends the size of what it left there,
 * as a uint32_t, over a socket.
 *
 * vhost-user-fs would need all guest RAM to be shared memory, for which most
 * hosts use no huge pages.
 */

#include "qemu/osdep.h"
#include "hw/virtio/virtio-pci.h"
#include "migration/vmstate.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/iov.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "standard-headers/linux/virtio_fs.h"
#include "standard-headers/linux/virtio_ids.h"

#include "vnpu-compat.h"

#define TYPE_FS_MAILBOX "virtio-fs-mailbox-device"
OBJECT_DECLARE_SIMPLE_TYPE(FSMailbox, FS_MAILBOX)

#define TYPE_FS_MAILBOX_PCI "virtio-fs-mailbox-pci-base"
OBJECT_DECLARE_SIMPLE_TYPE(FSMailboxPCI, FS_MAILBOX_PCI)

#define QUEUE_SIZE 512

/*
 * The high-priority queue and one for requests. Linux would tie the interrupt
 * of a queue for each CPU to that CPU, and warn on resume if it stays offline.
 */
#define QUEUE_COUNT 2
#define PATIENCE_NS (2 * SCALE_MS)

struct FSMailbox {
    VirtIODevice parent_obj;

    char *tag;
    int32_t mailbox_fd;
    int32_t doorbell_fd;

    uint8_t *mailbox;
    size_t half;
    int last_queue;

    bool server_is_busy;
    VirtQueue *request_queue;
    /* NULL if a reset has taken back what the server is busy with. */
    VirtQueueElement *request;
};

struct FSMailboxPCI {
    VirtIOPCIProxy parent_obj;
    FSMailbox vdev;
};

static G_NORETURN void fs_mailbox_lose_server(FSMailbox *s)
{
    error_report("the server of the file system '%s' has ended", s->tag);
    exit(EXIT_FAILURE);
}

static void fs_mailbox_drop_request(FSMailbox *s)
{
    g_autofree VirtQueueElement *request = g_steal_pointer(&s->request);

    if (request) {
        virtqueue_detach_element(s->request_queue, request, 0);
    }
}

static void fs_mailbox_send_next(FSMailbox *s)
{
    uint32_t size;

    for (int i = 0; i < QUEUE_COUNT && !s->request; i++) {
        s->last_queue = (s->last_queue + 1) % QUEUE_COUNT;
        s->request_queue = virtio_get_queue(VIRTIO_DEVICE(s), s->last_queue);
        s->request = virtqueue_pop(s->request_queue, sizeof(*s->request));
    }
    if (s->request &&
        iov_size(s->request->out_sg, s->request->out_num) > s->half) {
        virtio_error(VIRTIO_DEVICE(s), "virtio-fs request is too large");
        fs_mailbox_drop_request(s);
    }
    s->server_is_busy = s->request != NULL;
    if (!s->server_is_busy) {
        return;
    }

    size = iov_to_buf(s->request->out_sg, s->request->out_num, 0,
                      s->mailbox, s->half);
    if (qemu_write_full(s->doorbell_fd, &size, sizeof(size)) != sizeof(size)) {
        fs_mailbox_lose_server(s);
    }
}

static void fs_mailbox_take_reply(void *opaque)
{
    FSMailbox *s = opaque;
    g_autofree VirtQueueElement *request = NULL;
    uint32_t size;
    ssize_t count = recv(s->doorbell_fd, &size, sizeof(size), MSG_DONTWAIT);

    if (count < 0 && errno == EAGAIN) {
        /* The CPU that waited has taken it. */
        return;
    }
    if (count != sizeof(size)) {
        fs_mailbox_lose_server(s);
    }
    request = g_steal_pointer(&s->request);
    if (request) {
        size = iov_from_buf(request->in_sg, request->in_num, 0,
                            s->mailbox + s->half, MIN(size, s->half));
        virtqueue_push(s->request_queue, request, size);
        virtio_notify(VIRTIO_DEVICE(s), s->request_queue);
    }
    fs_mailbox_send_next(s);
}

/*
 * Waits a moment for the reply. Going idle and waking again would cost an
 * emulated CPU far more than most requests take.
 */
static void fs_mailbox_handle_queue(VirtIODevice *vdev, VirtQueue *queue)
{
    FSMailbox *s = FS_MAILBOX(vdev);
    GPollFD doorbell = { .fd = s->doorbell_fd, .events = G_IO_IN };

    if (s->server_is_busy) {
        return;
    }
    fs_mailbox_send_next(s);
    if (s->server_is_busy && qemu_poll_ns(&doorbell, 1, PATIENCE_NS) > 0) {
        fs_mailbox_take_reply(s);
    }
}

static void fs_mailbox_reset(VirtIODevice *vdev)
{
    fs_mailbox_drop_request(FS_MAILBOX(vdev));
}

static uint64_t fs_mailbox_get_features(VirtIODevice *vdev, uint64_t features,
                                        Error **errp)
{
    /* Only a reset of the whole device takes a request back. */
    virtio_clear_feature(&features, VIRTIO_F_RING_RESET);
    return features;
}

static void fs_mailbox_get_config(VirtIODevice *vdev, uint8_t *data)
{
    struct virtio_fs_config config = {
        .num_request_queues = cpu_to_le32(QUEUE_COUNT - 1),
    };

    g_strlcpy((char *)config.tag, FS_MAILBOX(vdev)->tag, sizeof(config.tag));
    memcpy(data, &config, sizeof(config));
}

static void fs_mailbox_realize(DeviceState *dev, Error **errp)
{
    VirtIODevice *vdev = VIRTIO_DEVICE(dev);
    FSMailbox *s = FS_MAILBOX(dev);
    off_t size = lseek(s->mailbox_fd, 0, SEEK_END);

    if (!s->tag || s->doorbell_fd < 0 || size <= 0) {
        error_setg(errp, "'tag', 'mailbox' and 'doorbell' are required");
        return;
    }
    s->mailbox = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                      s->mailbox_fd, 0);
    if (s->mailbox == MAP_FAILED) {
        error_setg_errno(errp, errno, "cannot map the mailbox");
        return;
    }
    s->half = size / 2;

    virtio_init(vdev, VIRTIO_ID_FS, sizeof(struct virtio_fs_config));
    for (int i = 0; i < QUEUE_COUNT; i++) {
        virtio_add_queue(vdev, QUEUE_SIZE, fs_mailbox_handle_queue);
    }
    qemu_set_fd_handler(s->doorbell_fd, fs_mailbox_take_reply, NULL, s);
}

static void fs_mailbox_unrealize(DeviceState *dev)
{
    FSMailbox *s = FS_MAILBOX(dev);

    qemu_set_fd_handler(s->doorbell_fd, NULL, NULL, NULL);
    fs_mailbox_drop_request(s);
    for (int i = 0; i < QUEUE_COUNT; i++) {
        virtio_del_queue(VIRTIO_DEVICE(dev), i);
    }
    virtio_cleanup(VIRTIO_DEVICE(dev));
    munmap(s->mailbox, 2 * s->half);
}

static const VMStateDescription fs_mailbox_vmstate = {
    .name = "virtio-fs-mailbox",
    .unmigratable = true,
};

static const Property fs_mailbox_properties[] = {
    DEFINE_PROP_STRING("tag", FSMailbox, tag),
    DEFINE_PROP_INT32("mailbox", FSMailbox, mailbox_fd, -1),
    DEFINE_PROP_INT32("doorbell", FSMailbox, doorbell_fd, -1),
};

static void fs_mailbox_class_init(ObjectClass *klass, VnpuClassData *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    VirtioDeviceClass *vdc = VIRTIO_DEVICE_CLASS(klass);

    device_class_set_props(dc, fs_mailbox_properties);
    dc->vmsd = &fs_mailbox_vmstate;
    vdc->realize = fs_mailbox_realize;
    vdc->unrealize = fs_mailbox_unrealize;
    vdc->reset = fs_mailbox_reset;
    vdc->get_features = fs_mailbox_get_features;
    vdc->get_config = fs_mailbox_get_config;
}

/* With no ioeventfd, the guest CPU's own thread rings the server. */
static void fs_mailbox_pci_realize(VirtIOPCIProxy *proxy, Error **errp)
{
    FSMailbox *s = &FS_MAILBOX_PCI(proxy)->vdev;

    proxy->nvectors = QUEUE_COUNT + 1;
    virtio_pci_force_virtio_1(proxy);
    qdev_realize(DEVICE(s), BUS(&proxy->bus), errp);
}

static void fs_mailbox_pci_class_init(ObjectClass *klass, VnpuClassData *data)
{
    set_bit(DEVICE_CATEGORY_STORAGE, DEVICE_CLASS(klass)->categories);
    PCI_DEVICE_CLASS(klass)->class_id = PCI_CLASS_STORAGE_OTHER;
    VIRTIO_PCI_CLASS(klass)->realize = fs_mailbox_pci_realize;
}

static void fs_mailbox_pci_init(Object *obj)
{
    FSMailboxPCI *dev = FS_MAILBOX_PCI(obj);

    virtio_instance_init_common(obj, &dev->vdev, sizeof(dev->vdev),
                                TYPE_FS_MAILBOX);
}

static const TypeInfo fs_mailbox_info = {
    .name = TYPE_FS_MAILBOX,
    .parent = TYPE_VIRTIO_DEVICE,
    .instance_size = sizeof(FSMailbox),
    .class_init = fs_mailbox_class_init,
};

static const VirtioPCIDeviceTypeInfo fs_mailbox_pci_info = {
    .base_name = TYPE_FS_MAILBOX_PCI,
    .non_transitional_name = "virtio-fs-mailbox-pci",
    .instance_size = sizeof(FSMailboxPCI),
    .instance_init = fs_mailbox_pci_init,
    .class_init = fs_mailbox_pci_class_init,
};

static void fs_mailbox_register_types(void)
{
    type_register_static(&fs_mailbox_info);
    virtio_pci_types_register(&fs_mailbox_pci_info);
}

type_init(fs_mailbox_register_types)
