//! Query pools.

use crate::{Gpu, vk};

pub struct Queries<'g> {
    pub raw: vk::QueryPool,
    pub(crate) count: u32,
    pub(crate) control: vk::QueryControlFlags,
    gpu: &'g Gpu,
}

impl Gpu {
    /// Queries that are reset. Those of occlusion are precise.
    pub fn queries(&self, kind: vk::QueryType, count: u32) -> Queries<'_> {
        self.query_pool(vk::QueryPoolCreateInfo::default().query_type(kind).query_count(count))
    }

    /// One query of pipeline statistics, reset.
    pub fn statistics(&self, counters: vk::QueryPipelineStatisticFlags) -> Queries<'_> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::PIPELINE_STATISTICS);
        self.query_pool(info.query_count(1).pipeline_statistics(counters))
    }

    fn query_pool(&self, info: vk::QueryPoolCreateInfo) -> Queries<'_> {
        let raw = create!(self, create_query_pool, destroy_query_pool, info);
        let precise = info.query_type == vk::QueryType::OCCLUSION;
        let control = if precise { vk::QueryControlFlags::PRECISE } else { vk::QueryControlFlags::empty() };
        let queries = Queries { raw, count: info.query_count, control, gpu: self };
        self.run(|cmd| cmd.reset_queries(&queries));
        queries
    }
}

impl Queries<'_> {
    /// The `N` values of each query, unless one is not available.
    pub fn results<const N: usize>(&self) -> Option<Vec<[u64; N]>> {
        let mut results = vec![[0; N]; self.count as usize];
        let flags = vk::QueryResultFlags::TYPE_64;
        // SAFETY: the pool lives as long as the device, and the driver is told the size of `results`.
        match unsafe { self.gpu.device.get_query_pool_results(self.raw, 0, &mut results, flags) } {
            Ok(()) => Some(results),
            Err(vk::Result::NOT_READY) => None,
            Err(error) => panic!("get_query_pool_results: {error:?}"),
        }
    }
}
