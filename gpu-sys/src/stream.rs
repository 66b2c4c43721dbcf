//! Queues of work.

use crate::device::Context;
use crate::driver::{self, CUstream};
use crate::{Device, Error, Event, lock};
use std::sync::{Arc, Mutex};

/// Runs its work in order, while the host goes on. Dropping it waits for that work.
pub struct Stream {
    handle: CUstream,
    pub(crate) queue: Arc<Queue>,
    device: Device,
}

/// What buffers remember of a stream.
pub(crate) struct Queue {
    context: Arc<Context>,
    /// `None` once the stream is dropped, when all its work is done.
    live: Mutex<Option<CUstream>>,
    spare_events: Mutex<Vec<Event>>,
}

impl Stream {
    /// A stream that does not wait for CUDA's default one.
    pub fn new(device: &Device) -> Result<Self, Error> {
        let context = device.context.clone();
        let mut handle = CUstream::default();
        // SAFETY: the pointer is to a local.
        context.within(|| unsafe {
            driver::cuStreamCreate(&mut handle, driver::CU_STREAM_NON_BLOCKING)
        })?;
        let queue =
            Queue { context, live: Mutex::new(Some(handle)), spare_events: Mutex::default() };
        Ok(Self { handle, queue: Arc::new(queue), device: device.clone() })
    }

    /// The GPU that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits until all its work is done. A kernel's fault is reported here.
    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the handle is alive.
        self.with(|stream| unsafe { driver::cuStreamSynchronize(stream) })
    }

    /// Makes all later work wait for the work that `event` marks.
    pub fn wait(&self, event: &Event) -> Result<(), Error> {
        // SAFETY: both handles are alive.
        self.with(|stream| unsafe { driver::cuStreamWaitEvent(stream, event.handle, 0) })
    }

    /// Refuses another GPU than this stream's.
    pub fn check_device(&self, device: &Device) -> Result<(), Error> {
        let expected = self.device.properties().index;
        let found = device.properties().index;
        if expected != found {
            return Err(Error::WrongDevice { expected, found });
        }
        Ok(())
    }

    /// Makes some calls on the stream's handle, in its context.
    pub(crate) fn with<T>(
        &self,
        calls: impl FnOnce(CUstream) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.device.context.within(|| calls(self.handle))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let mut live = lock(&self.queue.live);
        let _ = self.synchronize();
        // SAFETY: the handle is owned, and no buffer can reach it after this.
        let _ = self.with(|stream| unsafe { driver::cuStreamDestroy_v2(stream) });
        *live = None;
    }
}

impl Queue {
    pub(crate) fn is_live(&self) -> bool {
        lock(&self.live).is_some()
    }

    /// Marks all that the stream has been given so far, unless the stream is gone.
    pub(crate) fn mark(&self) -> Result<Option<Event>, Error> {
        let live = lock(&self.live);
        let Some(stream) = *live else { return Ok(None) };
        let spare = lock(&self.spare_events).pop();
        let create = || Event::create(&self.context, driver::CU_EVENT_DISABLE_TIMING);
        let mut event = spare.map_or_else(create, Ok)?;
        // SAFETY: the lock keeps the stream alive, and the event is of its context.
        unsafe { event.record_raw(stream) }?;
        Ok(Some(event))
    }

    /// Takes an event back. A wait that is queued already keeps the point that the event had then.
    pub(crate) fn recycle(&self, event: Event) {
        lock(&self.spare_events).push(event);
    }

    /// Waits until the stream has done all its work.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        let live = lock(&self.live);
        let Some(stream) = *live else { return Ok(()) };
        // SAFETY: the lock keeps the stream alive.
        self.context.within(|| unsafe { driver::cuStreamSynchronize(stream) })
    }
}
