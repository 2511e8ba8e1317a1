name: refund
description: Takes a delivered order back, and pays for it

steps:
  order:
    capability: order.get
    input: { order: input.order }

  # The next two need only the order, so they run together.
  pickups:
    needs: order
    if: order.status == "delivered"
    map: order.items
    capability: parcel.collect
    input: { order: order.id, item: item.name }
    timeout: 30s
    onFailure: continue

  payment:
    needs: order
    if: order.status == "delivered"
    capability: refund.card
    input: { order: order.id, amount: order.total }
    # However often a customer asks, one order is paid once.
    key: '"refund " + string(order.id)'
    fallback:
      capability: refund.voucher
      key: '"voucher " + string(order.id)'

output:
  status: order.status
  payment: payment
  pickups: pickups
