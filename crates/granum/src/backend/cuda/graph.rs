//! A CUDA graph. It is built node by node, because capturing the stream would take in other threads' work.

use super::api::{Api, Handle, KernelNode};
use super::{context::Context, stream::Module};
use crate::backend::gpu::{Node, with_pointers};
use crate::error::Result;
use std::ptr::null_mut;

pub(super) struct Graph {
    context: &'static Context,
    handle: Handle,
}

// SAFETY: any thread may use the handle, once it has made the context current.
unsafe impl Send for Graph {}

impl Graph {
    /// A chain of the nodes.
    pub fn new(context: &'static Context, nodes: &[Node<Module>]) -> Result<Graph> {
        let cuda = context.enter()?;
        // SAFETY: the driver writes the handle.
        let chain = unsafe { cuda.output(|chain| (cuda.cuGraphCreate)(chain, 0))? };
        let last = nodes.iter().try_fold(None, |last, node| append(cuda, chain, last, node).map(Some));
        // SAFETY: the chain is valid until it is destroyed, and its instance does not need it.
        unsafe {
            let handle = last.and_then(|_| cuda.output(|handle| (cuda.cuGraphInstantiateWithFlags)(handle, chain, 0)));
            (cuda.cuGraphDestroy)(chain);
            Ok(Graph { context, handle: handle? })
        }
    }

    /// # Safety
    /// The stream must be of the graph's context, and the addresses in the nodes must be valid.
    pub unsafe fn launch(&self, stream: Handle) -> Result<()> {
        // SAFETY: as the caller promises.
        self.context.call(|cuda| unsafe { (cuda.cuGraphLaunch)(self.handle, stream) })
    }
}

fn append(cuda: &Api, chain: Handle, last: Option<Handle>, node: &Node<Module>) -> Result<Handle> {
    with_pointers(&node.words, &node.module.parameters, |parameters| {
        let launch = KernelNode {
            function: node.module.function,
            blocks: [node.geometry.blocks as u32, 1, 1],
            threads: [node.module.threads, 1, 1],
            chip_bytes: node.geometry.chip_bytes as u32,
            parameters,
            extra: null_mut(),
            kernel: null_mut(),
            context: null_mut(),
        };
        let before = last.as_slice();
        // SAFETY: `last` is a node of the chain, and the driver copies the parameters and writes the new node.
        unsafe { cuda.output(|new| (cuda.cuGraphAddKernelNode_v2)(new, chain, before.as_ptr(), before.len(), &launch)) }
    })
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is not launched again, and the driver lets its runs finish.
        self.context.call(|cuda| unsafe { (cuda.cuGraphExecDestroy)(self.handle) }).ok();
    }
}
