//! Points in a stream.

use crate::device::Context;
use crate::driver::{self, CUevent, CUevent_flags, CUstream};
use crate::{Device, Error, Stream};
use std::sync::Arc;

/// Marks the work that a stream had been given at some moment. A new event marks none.
pub struct Event {
    pub(crate) handle: CUevent,
    context: Arc<Context>,
}

impl Event {
    /// An event for ordering.
    pub fn new(device: &Device) -> Result<Self, Error> {
        Self::create(&device.context, driver::CU_EVENT_DISABLE_TIMING)
    }

    /// An event that [`Self::milliseconds_since`] also accepts.
    pub fn timed(device: &Device) -> Result<Self, Error> {
        Self::create(&device.context, driver::CU_EVENT_DEFAULT)
    }

    pub(crate) fn create(context: &Arc<Context>, flags: CUevent_flags) -> Result<Self, Error> {
        let mut handle = CUevent::default();
        // SAFETY: the pointer is to a local.
        context.within(|| unsafe { driver::cuEventCreate(&mut handle, flags) })?;
        Ok(Self { handle, context: context.clone() })
    }

    /// Marks all that `stream` has been given so far.
    pub fn record(&mut self, stream: &Stream) -> Result<(), Error> {
        // SAFETY: both handles are alive.
        stream.with(|stream| unsafe { driver::cuEventRecord(self.handle, stream) })
    }

    /// # Safety
    ///
    /// The stream must be alive, and of the event's context.
    pub(crate) unsafe fn record_raw(&mut self, stream: CUstream) -> Result<(), Error> {
        // SAFETY: both handles are alive.
        self.context.within(|| unsafe { driver::cuEventRecord(self.handle, stream) })
    }

    /// Waits until the marked work is done.
    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the handle is alive.
        self.context.within(|| unsafe { driver::cuEventSynchronize(self.handle) })
    }

    /// Waits for both events, and gives the GPU's time between them.
    pub fn milliseconds_since(&self, start: &Self) -> Result<f32, Error> {
        start.synchronize().and_then(|()| self.synchronize())?;
        let mut elapsed = 0.0;
        // SAFETY: the handles are alive, and the pointer is to a local.
        let query =
            || unsafe { driver::cuEventElapsedTime(&mut elapsed, start.handle, self.handle) };
        self.context.within(query).map(|()| elapsed)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is owned. The driver keeps a pending event until it is reached.
        let _ = self.context.within(|| unsafe { driver::cuEventDestroy_v2(self.handle) });
    }
}
